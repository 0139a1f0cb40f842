package openshift

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// GitOpsNamespace holds the default instance of Argo CD.
	GitOpsNamespace = "openshift-gitops"
	// DefaultInstance is the name of the default ArgoCD object.
	DefaultInstance = "openshift-gitops"
	// GitopsServiceName is the only GitopsService that the operator reads.
	GitopsServiceName = "cluster"
	// ArgoCDFinalizer is on every ArgoCD object. Only a running operator removes it.
	ArgoCDFinalizer = "argoproj.io/finalizer"
)

var (
	argoCDKind        = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCD"}
	gitopsServiceKind = schema.GroupVersionKind{Group: "pipelines.openshift.io", Version: "v1alpha1", Kind: "GitopsService"}
)

// ArgoCD returns an ArgoCD object with only a name, to be read into or filled in.
func ArgoCD(namespace, name string) *unstructured.Unstructured {
	object := newObject(argoCDKind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// GitopsService returns the GitopsService with only its name, to be read into or filled in.
func GitopsService() *unstructured.Unstructured {
	object := newObject(gitopsServiceKind)
	object.SetName(GitopsServiceName)
	return object
}

func newObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}
