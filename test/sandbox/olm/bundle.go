package olm

import (
	"cmp"
	"fmt"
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

// bundle is the content of a release.
type bundle struct {
	csv *operatorsv1alpha1.ClusterServiceVersion
	// objects are all the others. Releases share them.
	objects []runtime.Object
}

func operatorPod(csv *operatorsv1alpha1.ClusterServiceVersion) *corev1.PodTemplateSpec {
	return &csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template
}

// bundle returns a release's content: a real or a hollow bundle, with what the release says added.
func (p Package) bundle(version string) (*bundle, error) {
	release, base := p.release(version), p.hollowBundle()
	if release.real != nil {
		var err error
		if base, err = release.real(); err != nil {
			return nil, err
		}
	}
	b := &bundle{csv: base.csv.DeepCopy(), objects: slices.Clone(base.objects)}
	if err := p.describe(b.csv, version); err != nil {
		return nil, err
	}
	for _, crd := range release.CRDs {
		b.objects = append(b.objects, crd.Definition())
	}
	extras, err := kube.Decode(release.Manifests)
	if err != nil {
		return nil, err
	}
	for _, extra := range extras {
		b.objects = append(b.objects, extra)
	}
	return b, nil
}

// describe makes a CSV that of one release.
func (p Package) describe(csv *operatorsv1alpha1.ClusterServiceVersion, version string) error {
	release := p.release(version)
	csv.Name, csv.Spec.InstallModes = p.CSVName(version), release.installModes()
	apis := &csv.Spec.CustomResourceDefinitions
	apis.Owned = append(apis.Owned, describeCRDs(release.CRDs)...)
	apis.Required = append(apis.Required, describeCRDs(release.RequiredAPIs)...)
	if release.SuggestedNamespace != "" {
		metav1.SetMetaDataAnnotation(&csv.ObjectMeta, "operatorframework.io/suggested-namespace", release.SuggestedNamespace)
	}
	manager := &operatorPod(csv).Spec.Containers[0]
	manager.Image = cmp.Or(release.Image, OperatorImage(p.Name, version))
	for _, variable := range release.Env {
		variable.Value = strings.ReplaceAll(variable.Value, VersionPlaceholder, tag(version))
		manager.Env = append(manager.Env, variable)
	}
	if err := csv.Spec.Version.UnmarshalJSON(fmt.Appendf(nil, "%q", version)); err != nil {
		return fmt.Errorf("parsing the version: %w", err)
	}
	return nil
}

// hollowBundle has one Deployment, whose pod runs nothing.
func (p Package) hollowBundle() *bundle {
	name, labels := p.Name+"-controller-manager", map[string]string{"app.kubernetes.io/name": p.Name}
	deployment := operatorsv1alpha1.StrategyDeploymentSpec{Name: name, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{ServiceAccountName: name, Containers: []corev1.Container{{Name: "manager"}}},
		},
	}}
	return &bundle{csv: &operatorsv1alpha1.ClusterServiceVersion{
		TypeMeta: metav1.TypeMeta{APIVersion: operatorsv1alpha1.SchemeGroupVersion.String(), Kind: operatorsv1alpha1.ClusterServiceVersionKind},
		Spec: operatorsv1alpha1.ClusterServiceVersionSpec{
			DisplayName: p.Name,
			InstallStrategy: operatorsv1alpha1.NamedInstallStrategy{
				StrategyName: operatorsv1alpha1.InstallStrategyNameDeployment,
				StrategySpec: operatorsv1alpha1.StrategyDetailsDeployment{
					DeploymentSpecs: []operatorsv1alpha1.StrategyDeploymentSpec{deployment},
					ClusterPermissions: []operatorsv1alpha1.StrategyDeploymentPermissions{{
						ServiceAccountName: name,
						Rules:              []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}}},
					}},
				},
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
