package workload

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// List returns the Deployments and StatefulSets of a namespace.
func List(ctx context.Context, reader read.Reader, namespace string) ([]Workload, error) {
	deployments, err := read.List[appsv1.Deployment](ctx, reader, read.Query{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	statefulSets, err := read.List[appsv1.StatefulSet](ctx, reader, read.Query{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	workloads := make([]Workload, 0, len(deployments)+len(statefulSets))
	for _, d := range deployments {
		workloads = append(workloads, FromDeployment(d))
	}
	for _, s := range statefulSets {
		workloads = append(workloads, FromStatefulSet(s))
	}
	return workloads, nil
}

// ListPods returns the pods that the workloads' selectors match.
func ListPods(ctx context.Context, reader read.Reader, workloads []Workload) (pods []*corev1.Pod, err error) {
	for _, w := range workloads {
		selector, err := metav1.LabelSelectorAsSelector(w.Selector)
		if err != nil {
			return nil, fmt.Errorf("reading the selector of %s: %w", w, err)
		}
		found, err := read.List[corev1.Pod](ctx, reader, read.Query{Namespace: w.GetNamespace(), Labels: selector.String()})
		if err != nil {
			return nil, err
		}
		pods = append(pods, found...)
	}
	return pods, nil
}
