package olm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	gitOpsModule = "github.com/redhat-developer/gitops-operator"
	argoCDModule = "github.com/argoproj-labs/argocd-operator"
)

// The real bundles. Each is read once, from its operator's Go module.
var (
	gitOpsBundle = sync.OnceValues(func() (*bundle, error) { return readBundle(gitOpsModule) })
	argoCDBundle = sync.OnceValues(func() (*bundle, error) { return readBundle(argoCDModule, "--community") })
)

// readBundle reads a module's bundle, and has its CSV run the sandbox's build of the operator.
func readBundle(module string, args ...string) (*bundle, error) {
	dir, err := tools.OperatorModuleDir(context.Background(), module)
	if err != nil {
		return nil, err
	}
	argoCDDir, err := tools.OperatorModuleDir(context.Background(), argoCDModule)
	if err != nil {
		return nil, err
	}
	files, err := filepath.Glob(filepath.Join(dir, "bundle", "manifests", "*.yaml"))
	if err != nil {
		return nil, err
	}
	b := &bundle{}
	for _, file := range files {
		if err := b.addFile(file); err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
	}
	if b.csv == nil {
		return nil, fmt.Errorf("the bundle in %s has no ClusterServiceVersion", dir)
	}
	// The catalog says what a release replaces, and the Subscription where it goes.
	b.csv.Namespace, b.csv.Spec.Replaces = "", ""
	trimCSV(b.csv)

	// What the real program takes from its image or its defaults, a local process has to be told.
	manager := &operatorPod(b.csv).Spec.Containers[0]
	manager.Command = []string{kubelet.OperatorCommand}
	manager.Args = append(append(manager.Args, args...),
		"--health-probe-bind-address=:8081", "--webhook-bind-address=:9443", "--webhook-cert-dir=/tmp/k8s-webhook-server/serving-certs")
	manager.Env = append(manager.Env,
		corev1.EnvVar{Name: "POD_NAMESPACE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
		corev1.EnvVar{Name: "REDIS_CONFIG_PATH", Value: filepath.Join(argoCDDir, "build", "redis")},
	)
	return b, nil
}

func (b *bundle) addFile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	objects, err := kube.Decode(string(data))
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := b.add(object); err != nil {
			return err
		}
	}
	return nil
}

func (b *bundle) add(object *unstructured.Unstructured) error {
	switch object.GetKind() {
	case operatorsv1alpha1.ClusterServiceVersionKind:
		b.csv = &operatorsv1alpha1.ClusterServiceVersion{}
		return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, b.csv)
	case "CustomResourceDefinition":
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, crd); err != nil {
			return err
		}
		if !slices.Contains(rolloutsKinds, crd.Spec.Names.Kind) {
			trimSchemas(crd)
			b.objects = append(b.objects, crd)
		}
	default:
		b.objects = append(b.objects, object)
	}
	return nil
}
