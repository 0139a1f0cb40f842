package foreign

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// GitOpsAddon is how messages name ACM's own GitOps add-on.
	GitOpsAddon = "ACM's gitops-addon"
	// GitOpsAddonLabel is "true" on the objects that the add-on manages. It leaves a Subscription without the label alone.
	GitOpsAddonLabel = "apps.open-cluster-management.io/gitopsaddon"
	// GitOpsAddonSelector selects those objects.
	GitOpsAddonSelector = GitOpsAddonLabel + "=true"
)

// OfGitOpsAddon reports whether an object has the label of ACM's gitops-addon.
func OfGitOpsAddon(object metav1.Object) bool { return object.GetLabels()[GitOpsAddonLabel] == "true" }
