package doctor

import (
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/preflight"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const installChart = "install the gitops-policy-addon chart, or upgrade its release to put back what is missing"

func checkOCM(hub *Hub) []Finding  { return unmet(hub.OCM) }
func checkCRDs(hub *Hub) []Finding { return unmet(hub.CRDs) }

func unmet(err error) []Finding {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var findings []Finding
		for _, err := range joined.Unwrap() {
			findings = append(findings, unmet(err)...)
		}
		return findings
	}
	if requirement, ok := errors.AsType[*preflight.Unmet](err); ok {
		return []Finding{{Status: Error, Message: requirement.Problem, Fix: requirement.Fix}}
	}
	return unknown(err)
}

func checkManager(hub *Hub) []Finding {
	switch managers := hub.Managers.Value; {
	case hub.Managers.Err != nil:
		return unknown(hub.Managers.Err)
	case len(managers) == 0:
		return []Finding{found(Error, installChart, "the hub has no Deployment of the manager")}
	case len(managers) > 1:
		var names []string
		for _, manager := range managers {
			names = append(names, manager.Namespace+"/"+manager.Name)
		}
		return []Finding{found(Error, "uninstall all but one", "the hub has more than one manager: %s", text.List(names))}
	default:
		return checkReplicas(&managers[0])
	}
}

func checkReplicas(manager *appsv1.Deployment) []Finding {
	name := manager.Namespace + "/" + manager.Name
	object := fmt.Sprintf("-n %s deployment/%s", manager.Namespace, manager.Name)
	look := fmt.Sprintf("see why with: kubectl get pods -n %s; kubectl logs %s", manager.Namespace, object)
	switch wanted, status := ptr.Deref(manager.Spec.Replicas, 1), manager.Status; {
	case wanted == 0:
		return []Finding{found(Error, "kubectl scale --replicas=1 "+object, "the manager %s is scaled to zero, so no change reaches a cluster", name)}
	case status.AvailableReplicas == 0:
		return []Finding{found(Error, look, "the manager %s has no available replica, so no change reaches a cluster", name)}
	case status.AvailableReplicas < wanted:
		return []Finding{found(Warning, look, "the manager %s has %d of %d replicas available", name, status.AvailableReplicas, wanted)}
	case status.UpdatedReplicas < status.Replicas:
		return []Finding{found(Warning, look, "the manager %s still runs replicas from before its last change", name)}
	default:
		return nil
	}
}

// checkAddOn checks that the ClusterManagementAddOn exists, and every policy that is attached.
func checkAddOn(hub *Hub) []Finding {
	if hub.AddOn.Err == nil && hub.AddOn.Value == nil {
		return []Finding{found(Error, installChart, "there is no ClusterManagementAddOn %s", v1alpha1.AddOnName)}
	}
	if findings := unknown(hub.AddOn.Err, hub.Policies.Err); findings != nil {
		return findings
	}
	attachments := attachment.New(hub.AddOn.Value, nil, nil)
	attached := slices.Clone(attachments.Defaults)
	var findings []Finding
	for _, placement := range attachments.Placements {
		attached = append(attached, placement.Policies...)
		if n := len(placement.Policies); n != 1 {
			findings = append(findings, found(Error, "name exactly one in its configs in the ClusterManagementAddOn",
				"Placement %s gives its clusters %d GitOpsPolicies", &placement, n))
		}
	}
	for _, addOn := range hub.AddOns.Value {
		attached = append(attached, attachment.Policies(addOn.Spec.Configs)...)
	}
	for _, ref := range attached {
		if !slices.ContainsFunc(hub.Policies.Value, func(p v1alpha1.GitOpsPolicy) bool { return p.Namespace == ref.Namespace && p.Name == ref.Name }) {
			findings = append(findings, found(Error, "create the policy, or attach another",
				"GitOpsPolicy %s is attached but does not exist, so its clusters are frozen", ref))
		}
	}
	return append(findings, unknown(hub.AddOns.Err)...)
}

// followers returns the clusters that follow a policy of each namespace.
func followers(hub *Hub) map[string][]string {
	clusters := map[string][]string{}
	for i := range hub.AddOns.Value {
		if ref := resolve.PolicyOf(&hub.AddOns.Value[i]); ref.Name != "" {
			clusters[ref.Namespace] = append(clusters[ref.Namespace], hub.AddOns.Value[i].Namespace)
		}
	}
	return clusters
}
