package addon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"open-cluster-management.io/addon-framework/pkg/addonfactory"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

const (
	// The klusterlet copies its pull secret, under this name, into namespaces with this label.
	pullSecret      = "open-cluster-management-image-pull-credentials"
	pullSecretLabel = "addon.open-cluster-management.io/namespace"
	// pullSecretsVariable is the AddOnDeploymentConfig's variable that replaces that secret with a list of others.
	pullSecretsVariable = "imagePullSecrets"
)

// render returns the agent's objects. The agent runs the mirrored image, and reports the other.
func render(config *addonv1beta1.AddOnDeploymentConfigSpec, image, mirrored string, allowed kinds.List) ([]runtime.Object, error) {
	namespace := cmp.Or(config.AgentInstallNamespace, addonfactory.AddonDefaultInstallNamespace)
	agent := manifests.Agent(namespace)
	agent.AllowKinds(allowed)
	container := &agent.Deployment.Spec.Template.Spec.Containers[0]
	container.Image = mirrored
	container.Env = append(container.Env, corev1.EnvVar{Name: v1alpha1.AgentImageVariable, Value: image})
	if err := configure(agent.Deployment, config); err != nil {
		return nil, err
	}
	// The cluster deletes the add-on's two works in any order, and needs this role to finish with the other one.
	metav1.SetMetaDataAnnotation(&agent.WorkRole.ObjectMeta, addonv1beta1.DeletionOrphanAnnotationKey, "")
	// The CRD of GitOpsCompliance stays, and each of the cluster's Policies fails if the framework may not list that kind.
	metav1.SetMetaDataAnnotation(&agent.FrameworkRole.ObjectMeta, addonv1beta1.DeletionOrphanAnnotationKey, "")
	metav1.SetMetaDataAnnotation(&agent.FrameworkBinding.ObjectMeta, addonv1beta1.DeletionOrphanAnnotationKey, "")
	return append([]runtime.Object{&corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{
			Name:   namespace,
			Labels: map[string]string{pullSecretLabel: "true"},
			// Other add-ons may live in it.
			Annotations: map[string]string{addonv1beta1.DeletionOrphanAnnotationKey: ""},
		},
	}, manifests.DeliveredCRD(), manifests.ComplianceCRD()}, agent.List()...), nil
}

func configure(deployment *appsv1.Deployment, config *addonv1beta1.AddOnDeploymentConfigSpec) error {
	pod := &deployment.Spec.Template.Spec
	secrets, err := pullSecrets(config.CustomizedVariables)
	if err != nil {
		return err
	}
	pod.ImagePullSecrets = secrets
	if placement := config.NodePlacement; placement != nil {
		pod.NodeSelector, pod.Tolerations = placement.NodeSelector, placement.Tolerations
	}
	container := &pod.Containers[0]
	container.Env = append(container.Env, proxyEnv(config.ProxyConfig)...)

	requirements, err := addonfactory.GetRegexResourceRequirements(config.ResourceRequirements)
	if err != nil {
		return fmt.Errorf("correct resourceRequirements in the AddOnDeploymentConfig: %w", err)
	}
	for i, requirement := range requirements {
		matched, err := regexp.MatchString(requirement.ContainerIDRegex, "deployments:"+deployment.Name+":"+container.Name)
		if err != nil {
			return fmt.Errorf("correct resourceRequirements[%d].containerID in the AddOnDeploymentConfig: %w", i, err)
		}
		if matched {
			container.Resources = requirement.ResourcesRaw
		}
	}
	return nil
}

// pullSecrets returns none for an empty variable, since Kubernetes gives a pod the pull secrets of its
// ServiceAccount only if it names none itself.
func pullSecrets(variables []addonv1beta1.CustomizedVariable) ([]corev1.LocalObjectReference, error) {
	names := pullSecret
	for _, variable := range variables {
		if variable.Name == pullSecretsVariable {
			names = variable.Value
		}
	}
	var secrets []corev1.LocalObjectReference
	for name := range strings.FieldsSeq(strings.ReplaceAll(names, ",", " ")) {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("correct the variable %s in the AddOnDeploymentConfig: %q is not the name of a Secret", pullSecretsVariable, name)
		}
		// The name is the key of the list, and a server-side apply refuses one that comes twice.
		if secret := (corev1.LocalObjectReference{Name: name}); !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	return secrets, nil
}

func proxyEnv(proxy addonv1beta1.ProxyConfig) []corev1.EnvVar {
	var env []corev1.EnvVar
	if proxy.HTTPProxy != "" {
		env = append(env, corev1.EnvVar{Name: "HTTP_PROXY", Value: proxy.HTTPProxy})
	}
	if proxy.HTTPSProxy != "" {
		env = append(env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: proxy.HTTPSProxy})
	}
	if len(env) == 0 {
		return nil
	}
	// A proxy cannot reach the cluster's own API service. The kubelet expands the variable.
	return append(env, corev1.EnvVar{Name: "NO_PROXY", Value: strings.TrimPrefix(proxy.NoProxy+",$(KUBERNETES_SERVICE_HOST)", ",")})
}

// mirroredImage applies the config's registries or, if none of them matches, the cluster's.
func mirroredImage(image string, config *addonv1beta1.AddOnDeploymentConfigSpec, cluster *clusterv1.ManagedCluster) (string, error) {
	annotation := cluster.Annotations[clusterv1.ClusterImageRegistriesAnnotationKey]
	if mirrored := addonfactory.OverrideImage(config.Registries, image); mirrored != image || annotation == "" {
		return mirrored, nil
	}
	var mirrors struct {
		Registries []addonv1beta1.ImageMirror `json:"registries"`
	}
	if err := json.Unmarshal([]byte(annotation), &mirrors); err != nil {
		return "", fmt.Errorf("correct the annotation %s on the ManagedCluster: %w", clusterv1.ClusterImageRegistriesAnnotationKey, err)
	}
	return addonfactory.OverrideImage(mirrors.Registries, image), nil
}
