package objects

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// startTime is how long a pod may be unready, with no sign of a fault, before it counts as down.
const startTime = 5 * time.Minute

// Instance is an Argo CD instance that an item may restart.
type Instance struct {
	Name string
	// TrustedConfigMaps are those in spec.repo.systemCATrust. The operator restarts the repo server when one changes.
	TrustedConfigMaps []string
	Workloads         []workload.Workload
	// Pods are those of the instance's namespace.
	Pods []*corev1.Pod
}

// NewInstance returns the view of an ArgoCD object, given the workloads and pods of its namespace.
func NewInstance(obj *unstructured.Unstructured, workloads []workload.Workload, pods []*corev1.Pod) *Instance {
	return &Instance{Name: obj.GetName(), TrustedConfigMaps: trustedBy(obj), Workloads: workload.ControlledBy(obj, workloads), Pods: pods}
}

func trustedBy(instance *unstructured.Unstructured) (names []string) {
	// A field of any other shape is ignored, as the operator cannot use it either.
	sources, _, _ := unstructured.NestedSlice(instance.Object, "spec", "repo", "systemCATrust", "configMaps")
	for _, source := range sources {
		fields, _ := source.(map[string]any)
		if name, ok := fields["name"].(string); ok {
			names = append(names, name)
		}
	}
	return names
}

// component is a part of an instance. The operator ends the name of its workload with the suffix.
type component struct {
	suffix string
	// section is the field of the ArgoCD's spec that configures an optional component. It is empty for a core
	// component.
	section string
}

// components lists Dex before the server, because "-dex-server" also ends in "-server".
var components = []component{
	{"-dex-server", "sso"}, {"-applicationset-controller", "applicationSet"}, {"-notifications-controller", "notifications"},
	{"-application-controller", ""}, {"-server", ""}, {"-redis", ""}, {"-redis-ha-haproxy", ""},
}

// down reports whether a restart would interrupt nothing that works: no pod is ready, a core component is broken, or
// the changed sections all belong to broken components. If not, recheck is when the passing of time alone could make
// it true.
func (i *Instance) down(sections []string, now time.Time) (down bool, recheck time.Time) {
	if !slices.ContainsFunc(i.Workloads, func(w workload.Workload) bool { return w.Serving }) {
		return true, recheck
	}
	var brokenSections []string
	for _, w := range i.Workloads {
		at := slices.IndexFunc(components, func(c component) bool { return strings.HasSuffix(w.GetName(), c.suffix) })
		if at < 0 || w.Serving || w.Replicas == 0 {
			continue
		}
		switch since := brokenFrom(w, i.Pods, now); {
		case since.IsZero():
		case now.Before(since):
			if recheck.IsZero() || since.Before(recheck) {
				recheck = since
			}
		case components[at].section == "":
			return true, time.Time{}
		default:
			brokenSections = append(brokenSections, components[at].section)
		}
	}
	return len(sections) > 0 && len(except(sections, brokenSections)) == 0, recheck
}

// brokenFrom returns the time from which a workload with no ready pod counts as broken, or zero. A pod that is only
// starting, as after a node drain, must not allow a restart outside the window.
func brokenFrom(w workload.Workload, all []*corev1.Pod, now time.Time) (from time.Time) {
	if w.Failure != "" {
		return now
	}
	for _, pod := range w.Pods(all) {
		if workload.HasFault(pod, now) {
			return now
		}
		since := pod.CreationTimestamp.Time
		if pod.Status.Phase != corev1.PodPending {
			at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse
			})
			if at < 0 {
				return time.Time{}
			}
			since = pod.Status.Conditions[at].LastTransitionTime.Time
		}
		if end := since.Add(startTime); end.After(from) {
			from = end
		}
	}
	return from
}
