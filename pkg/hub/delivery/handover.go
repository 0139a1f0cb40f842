package delivery

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
)

// A hub may have stored works that hold the agent and the GitOpsInstall together. OCM deletes an
// object that leaves a work unless another work owns it too, so the GitOpsInstall moves in three
// steps. Each waits until the cluster has taken the one before.
//
//  1. The combined work gets the present CRD. An older CRD would drop the spec's permit.
//  2. The GitOpsInstall's own work is created.
//  3. The combined work loses the GitOpsInstall, and addon-framework may then replace the agent.
//
// Until the last step both works get every change, so that they never disagree.

// HandingOver reports whether one of the agent's works still delivers the GitOpsInstall.
func HandingOver(agentWorks []*workv1.ManifestWork) bool {
	return slices.ContainsFunc(agentWorks, combined)
}

func combined(work *workv1.ManifestWork) bool {
	return slices.ContainsFunc(work.Spec.ManifestConfigs, isInstallRule)
}

func isInstallRule(option workv1.ManifestConfigOption) bool {
	return option.ResourceIdentifier == feedback.InstallID
}

// handOver returns the writes to combined works, and whether the GitOpsInstall's own work may be written.
func (c Cluster) handOver(install *v1alpha1.GitOpsInstall) (writes []Write, ready bool, err error) {
	moved := c.InstallWork != nil && metav1.IsControlledBy(c.InstallWork, c.AddOn) && feedback.Applied(c.InstallWork)
	ready = true
	for _, existing := range c.AgentWorks {
		if !combined(existing) {
			continue
		}
		work := existing.DeepCopy()
		if moved {
			work.Spec.ManifestConfigs = slices.DeleteFunc(work.Spec.ManifestConfigs, isInstallRule)
			work.Spec.Workload.Manifests = slices.DeleteFunc(work.Spec.Workload.Manifests, func(m workv1.Manifest) bool { return kindOf(m) == installKind })
			writes = append(writes, Write{Work: work, Existing: existing})
			continue
		}
		changed, err := refresh(work, install)
		if err != nil {
			return nil, false, err
		}
		if changed {
			writes = append(writes, Write{Work: work, Existing: existing})
		}
		ready = ready && !changed && feedback.Attempted(existing)
	}
	return writes, ready || c.InstallWork != nil, nil
}

// refresh puts the present CRD and GitOpsInstall into a combined work, and reports whether that changed it.
func refresh(work *workv1.ManifestWork, install *v1alpha1.GitOpsInstall) (bool, error) {
	changed := false
	for i, old := range work.Spec.Workload.Manifests {
		var err error
		manifest := &work.Spec.Workload.Manifests[i]
		switch kindOf(old) {
		case installKind:
			*manifest, err = manifestOf(install)
		case "CustomResourceDefinition":
			*manifest, err = manifestOf(manifests.DeliveredCRD())
		}
		if err != nil {
			return false, err
		}
		changed = changed || !sameJSON(old.Raw, manifest.Raw)
	}
	return changed, nil
}

// kindOf returns "" for a manifest that is no object.
func kindOf(manifest workv1.Manifest) string {
	var header metav1.TypeMeta
	_ = json.Unmarshal(manifest.Raw, &header)
	return header.Kind
}

// sameJSON ignores the order of keys, which the API server changes.
func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && equality.Semantic.DeepEqual(x, y)
}
