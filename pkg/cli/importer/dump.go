package importer

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// An object that was exported from one cluster has what that cluster's controllers wrote into it. On other clusters
// those values are wrong, and enforcing them would fight the controllers.

// controllerPrefixes begin the labels and annotations that only controllers set.
var controllerPrefixes = []string{
	"kubectl.kubernetes.io/last-applied-configuration", "kubernetes.io/metadata.name", "deployment.kubernetes.io/",
	"openshift.io/sa.scc.", "openshift.io/requester", "openshift.io/host.generated", "openshift.io/internal-registry-pull-secret-ref",
	"security.openshift.io/MinimallySufficientPodSecurityStandard", "service.alpha.openshift.io/serving-cert-signed-by", "service.beta.openshift.io/serving-cert-signed-by",
	"olm.", "operators.coreos.com/", "operatorframework.io/", "meta.helm.sh/",
	"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id", "argocd.argoproj.io/refresh", "notified.notifications.argoproj.io",
	"apps.open-cluster-management.io/", v1alpha1.Group + "/",
}

// exportPrefixes begin those that a person may set too. They are dropped only from an export.
var exportPrefixes = []string{"pod-security.kubernetes.io/", "app.kubernetes.io/instance", "argocd.argoproj.io/instance"}

// exportFields are the other fields that a cluster fills in, by kind.
var exportFields = map[string][]string{
	"Namespace":             {"spec"},
	"ServiceAccount":        {"secrets", "imagePullSecrets"},
	"Service":               {"spec.clusterIP", "spec.clusterIPs"},
	"PersistentVolumeClaim": {"spec.volumeName"},
	"Application":           {"operation"},
}

// isExport reports whether an object was read from a cluster.
func isExport(o object) bool {
	return slices.ContainsFunc([]string{"uid", "resourceVersion", "creationTimestamp"}, func(name string) bool { return textAt(o, "metadata", name) != "" })
}

// madeByController returns what made an object that no person has written, or "".
func madeByController(o object) string {
	metadata, _ := o["metadata"].(object)
	owners, _ := metadata["ownerReferences"].([]any)
	for _, owner := range owners {
		// The default ArgoCD has an owner too, and yet is for people to edit.
		if owner, _ := owner.(object); owner["controller"] == true && kindOf(o) != argoCDKind {
			return textAt(owner, "kind") + " " + textAt(owner, "name")
		}
	}
	kind, name := kindOf(o), nameOf(o)
	if kind == configMapKind && (name == "kube-root-ca.crt" || name == "openshift-service-ca.crt") ||
		isExport(o) && (kind == csvKind || kind == installPlanKind || kind.Kind == "ServiceAccount" && slices.Contains([]string{"default", "builder", "deployer"}, name)) {
		return "the cluster"
	}
	return ""
}

// dropControllerFields removes what controllers have written into an object, and returns the paths of what a person might miss.
func dropControllerFields(o object) (dropped []string) {
	metadata, _ := o["metadata"].(object)
	export, prefixes := isExport(o), controllerPrefixes
	drop := func(path string) {
		if _, found, _ := unstructured.NestedFieldNoCopy(o, strings.Split(path, ".")...); found {
			unstructured.RemoveNestedField(o, strings.Split(path, ".")...)
			dropped = append(dropped, path)
		}
	}
	if export {
		prefixes = slices.Concat(prefixes, exportPrefixes)
		for _, path := range exportFields[kindOf(o).Kind] {
			drop(path)
		}
		if textAt(metadata, "annotations", "openshift.io/host.generated") == "true" {
			drop("spec.host")
		}
		// Of all finalizers, people set only Argo CD's for deleting what an Application deployed.
		finalizers, _ := metadata["finalizers"].([]any)
		metadata["finalizers"] = slices.DeleteFunc(finalizers, func(f any) bool { return !mentions(f, "resources-finalizer.argocd") })
	}
	drop("metadata.ownerReferences")
	for _, section := range []string{"labels", "annotations"} {
		values, _ := metadata[section].(object)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
				delete(values, key)
				dropped = append(dropped, "metadata."+section+"["+key+"]")
			}
		}
	}
	maps.DeleteFunc(metadata, func(key string, value any) bool {
		return !slices.Contains([]string{"name", "namespace", "labels", "annotations", "finalizers"}, key) || len(nonEmptyPaths(value, key)) == 0
	})
	return dropped
}
