package openshift

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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

type nodePlacement struct {
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
}

type gitopsServiceSpec struct {
	RunOnInfra   bool                `json:"runOnInfra"`
	NodeSelector map[string]string   `json:"nodeSelector"`
	Tolerations  []corev1.Toleration `json:"tolerations"`
}

type toggle struct {
	Enabled bool `json:"enabled"`
}

// argoCDSpec has the fields of an ArgoCD object that the simulation acts on.
type argoCDSpec struct {
	NodePlacement  nodePlacement `json:"nodePlacement"`
	HA             toggle        `json:"ha"`
	Notifications  toggle        `json:"notifications"`
	ApplicationSet *struct {
		Enabled          *bool           `json:"enabled"`
		Env              []corev1.EnvVar `json:"env"`
		ExtraCommandArgs []string        `json:"extraCommandArgs"`
	} `json:"applicationSet"`
	SSO struct {
		Provider string `json:"provider"`
	} `json:"sso"`
}

func readSpec[T any](object *unstructured.Unstructured) (T, error) {
	var typed struct {
		Spec T `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return typed.Spec, fmt.Errorf("reading %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return typed.Spec, nil
}
