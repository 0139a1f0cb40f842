package olm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// manifests returns the objects of a release's bundle.
func (p Package) manifests(version string) ([]runtime.Object, error) {
	release := p.release(version)
	csv, err := p.csv(version)
	if err != nil {
		return nil, err
	}
	objects := []runtime.Object{csv}
	for _, crd := range release.CRDs {
		objects = append(objects, crd.Definition())
	}
	extras, err := kube.Decode(release.Manifests)
	if err != nil {
		return nil, err
	}
	for _, extra := range extras {
		objects = append(objects, extra)
	}
	return objects, nil
}

func (p Package) csv(version string) (*operatorsv1alpha1.ClusterServiceVersion, error) {
	release, deployment := p.release(version), p.deployment(version)
	csv := &operatorsv1alpha1.ClusterServiceVersion{
		TypeMeta:   metav1.TypeMeta{APIVersion: operatorsv1alpha1.SchemeGroupVersion.String(), Kind: operatorsv1alpha1.ClusterServiceVersionKind},
		ObjectMeta: metav1.ObjectMeta{Name: p.CSVName(version)},
		Spec: operatorsv1alpha1.ClusterServiceVersionSpec{
			DisplayName:  p.Name,
			InstallModes: release.installModes(),
			CustomResourceDefinitions: operatorsv1alpha1.CustomResourceDefinitions{
				Owned:    describeCRDs(release.CRDs),
				Required: describeCRDs(release.RequiredAPIs),
			},
			InstallStrategy: operatorsv1alpha1.NamedInstallStrategy{
				StrategyName: operatorsv1alpha1.InstallStrategyNameDeployment,
				StrategySpec: operatorsv1alpha1.StrategyDetailsDeployment{
					DeploymentSpecs: []operatorsv1alpha1.StrategyDeploymentSpec{deployment},
					ClusterPermissions: []operatorsv1alpha1.StrategyDeploymentPermissions{{
						ServiceAccountName: deployment.Name,
						Rules:              []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}}},
					}},
				},
			},
		},
	}
	if release.SuggestedNamespace != "" {
		csv.Annotations = map[string]string{"operatorframework.io/suggested-namespace": release.SuggestedNamespace}
	}
	if err := csv.Spec.Version.UnmarshalJSON(fmt.Appendf(nil, "%q", version)); err != nil {
		return nil, fmt.Errorf("parsing the version: %w", err)
	}
	return csv, nil
}

func (p Package) deployment(version string) operatorsv1alpha1.StrategyDeploymentSpec {
	release, name := p.release(version), p.Name+"-controller-manager"
	labels := map[string]string{"app.kubernetes.io/name": p.Name}
	maps.Copy(labels, release.PodLabels)
	env := slices.Clone(release.Env)
	for i := range env {
		env[i].Value = strings.ReplaceAll(env[i].Value, VersionPlaceholder, tag(version))
	}
	return operatorsv1alpha1.StrategyDeploymentSpec{Name: name, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)),
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": p.Name}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{
				ServiceAccountName: name,
				Containers:         []corev1.Container{{Name: "manager", Image: cmp.Or(release.Image, OperatorImage(p.Name, version)), Env: env}},
			},
		},
	}}
}

func (r Release) installModes() []operatorsv1alpha1.InstallMode {
	supported := r.InstallModes
	if len(supported) == 0 {
		supported = []operatorsv1alpha1.InstallModeType{operatorsv1alpha1.InstallModeTypeAllNamespaces}
	}
	var modes []operatorsv1alpha1.InstallMode
	for _, mode := range []operatorsv1alpha1.InstallModeType{
		operatorsv1alpha1.InstallModeTypeOwnNamespace, operatorsv1alpha1.InstallModeTypeSingleNamespace,
		operatorsv1alpha1.InstallModeTypeMultiNamespace, operatorsv1alpha1.InstallModeTypeAllNamespaces,
	} {
		modes = append(modes, operatorsv1alpha1.InstallMode{Type: mode, Supported: slices.Contains(supported, mode)})
	}
	return modes
}

func describeCRDs(crds []CRD) []operatorsv1alpha1.CRDDescription {
	var descriptions []operatorsv1alpha1.CRDDescription
	for _, crd := range crds {
		descriptions = append(descriptions, operatorsv1alpha1.CRDDescription{Name: crd.Name(), Version: crd.Version, Kind: crd.Kind})
	}
	return descriptions
}

// Definition returns the CustomResourceDefinition.
func (c CRD) Definition() *apiextensionsv1.CustomResourceDefinition {
	scope := apiextensionsv1.NamespaceScoped
	if c.ClusterScoped {
		scope = apiextensionsv1.ClusterScoped
	}
	return &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: c.Name()},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: c.Group,
			Scope: scope,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: c.Kind, Plural: c.plural()},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: c.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}
