package fleet

import (
	"context"
	"errors"
	"fmt"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

// AddOnKey names a cluster's ManagedClusterAddOn on the hub, and its GitOpsTarget.
func AddOnKey(cluster string) client.ObjectKey {
	return client.ObjectKey{Namespace: cluster, Name: v1alpha1.AddOnName}
}

// AwaitTarget waits for a cluster's GitOpsTarget to have an up-to-date status, and to pass the checks.
func (f *Fleet) AwaitTarget(ctx context.Context, cluster string, checks ...Check[v1alpha1.GitOpsTarget]) (*v1alpha1.GitOpsTarget, error) {
	return Await(ctx, f.Hub.Client, AddOnKey(cluster), append(checks, func(t *v1alpha1.GitOpsTarget) error {
		return Expect("observedGeneration", t.Status.ObservedGeneration, t.Generation)
	})...)
}

// AwaitAddOn waits for a cluster's ManagedClusterAddOn to pass the checks.
func (f *Fleet) AwaitAddOn(ctx context.Context, cluster string, checks ...Check[addonv1beta1.ManagedClusterAddOn],
) (*addonv1beta1.ManagedClusterAddOn, error) {
	return Await(ctx, f.Hub.Client, AddOnKey(cluster), checks...)
}

// AwaitPolicy waits for a GitOpsPolicy to have an up-to-date status, and to pass the checks.
func (f *Fleet) AwaitPolicy(ctx context.Context, key client.ObjectKey, checks ...Check[v1alpha1.GitOpsPolicy]) (*v1alpha1.GitOpsPolicy, error) {
	return Await(ctx, f.Hub.Client, key, append(checks, func(p *v1alpha1.GitOpsPolicy) error {
		return Expect("observedGeneration", p.Status.ObservedGeneration, p.Generation)
	})...)
}

// Follows checks which policy a target follows.
func Follows(policy client.ObjectKey) Check[v1alpha1.GitOpsTarget] {
	return func(t *v1alpha1.GitOpsTarget) error {
		return Expect("the policy", t.Spec.Policy.String(), policy.String())
	}
}

// Is checks a target's compliance.
func Is(compliance v1alpha1.Compliance) Check[v1alpha1.GitOpsTarget] {
	return func(t *v1alpha1.GitOpsTarget) error { return Expect("compliant", t.Status.Compliant, compliance) }
}

// Because checks the reason of a target's Ready condition.
func Because(reason string) Check[v1alpha1.GitOpsTarget] {
	return func(t *v1alpha1.GitOpsTarget) error {
		if ready := meta.FindStatusCondition(t.Status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.Reason != reason {
			return fmt.Errorf("the reason of Ready is not %s: %v", reason, ready)
		}
		return nil
	}
}

// Installed checks a target's installed version.
func Installed(version string) Check[v1alpha1.GitOpsTarget] {
	return func(t *v1alpha1.GitOpsTarget) error {
		return Expect("installedVersion", t.Status.InstalledVersion, version)
	}
}

// Offered checks the version that a target is offered.
func Offered(version string) Check[v1alpha1.GitOpsTarget] {
	return func(t *v1alpha1.GitOpsTarget) error {
		return Expect("offeredVersion", t.Status.OfferedVersion, version)
	}
}

// Destination checks the version that a target says it is going to.
func Destination(version string) Check[v1alpha1.GitOpsTarget] {
	return func(t *v1alpha1.GitOpsTarget) error {
		return Expect("destinationVersion", t.Status.DestinationVersion, version)
	}
}

// ChannelHead checks the highest version that a target reports in its channel.
func ChannelHead(version string) Check[v1alpha1.GitOpsTarget] {
	return func(t *v1alpha1.GitOpsTarget) error { return Expect("channelHead", t.Status.ChannelHead, version) }
}

// AwaitOperator waits until a version of the GitOps operator has succeeded in its default namespace.
func (c *Cluster) AwaitOperator(ctx context.Context, version string) (*operatorsv1alpha1.ClusterServiceVersion, error) {
	key := client.ObjectKey{Namespace: v1alpha1.DefaultOperatorNamespace, Name: olm.CSVName(olm.GitOpsPackage, version)}
	return Await(ctx, c.Client, key, func(csv *operatorsv1alpha1.ClusterServiceVersion) error {
		return Expect("the phase on "+c.Name, csv.Status.Phase, operatorsv1alpha1.CSVPhaseSucceeded)
	})
}

// AwaitArgoCDOn waits until Argo CD has all its pods, and they run on nodes that have a label.
func (c *Cluster) AwaitArgoCDOn(ctx context.Context, nodeLabel string) error {
	return kube.Await(ctx, Timeout, fmt.Sprintf("Argo CD on %s to run on %s nodes", c.Name, nodeLabel), func(ctx context.Context) error {
		replicas, err := c.argoCDReplicas(ctx)
		if err != nil {
			return err
		}
		var nodes corev1.NodeList
		var pods corev1.PodList
		if err := errors.Join(
			c.Client.List(ctx, &nodes, client.HasLabels{nodeLabel}),
			c.Client.List(ctx, &pods, client.InNamespace(v1alpha1.DefaultArgoCD)),
		); err != nil {
			return err
		}
		if len(pods.Items) != replicas {
			return fmt.Errorf("it has %d pods, and its workloads ask for %d", len(pods.Items), replicas)
		}
		fits := map[string]bool{}
		for _, node := range nodes.Items {
			fits[node.Name] = true
		}
		var errs []error
		for _, pod := range pods.Items {
			if !fits[pod.Spec.NodeName] || pod.Status.Phase != corev1.PodRunning {
				errs = append(errs, fmt.Errorf("pod %s is %s on node %q", pod.Name, pod.Status.Phase, pod.Spec.NodeName))
			}
		}
		return errors.Join(errs...)
	})
}

// argoCDReplicas adds up the workloads of Argo CD's namespace, once the operator has created them all.
func (c *Cluster) argoCDReplicas(ctx context.Context) (replicas int, err error) {
	instance := openshift.ArgoCD(v1alpha1.DefaultArgoCD, v1alpha1.DefaultArgoCD)
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(instance), instance); err != nil {
		return 0, err
	}
	if phase, _, _ := unstructured.NestedString(instance.Object, "status", "phase"); phase != "Available" {
		return 0, fmt.Errorf("its phase is %q", phase)
	}
	var deployments appsv1.DeploymentList
	var statefulSets appsv1.StatefulSetList
	inNamespace := client.InNamespace(v1alpha1.DefaultArgoCD)
	err = errors.Join(c.Client.List(ctx, &deployments, inNamespace), c.Client.List(ctx, &statefulSets, inNamespace))
	for _, deployment := range deployments.Items {
		replicas += int(*deployment.Spec.Replicas)
	}
	for _, statefulSet := range statefulSets.Items {
		replicas += int(*statefulSet.Spec.Replicas)
	}
	return replicas, err
}
