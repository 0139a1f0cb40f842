package fit

import (
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	resourcehelpers "k8s.io/component-helpers/resource"
)

// resources are those that the check counts.
var resources = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods}

// The indexes of resources.
const (
	cpu = iota
	memory
	storage
	slots
)

// amount has a quantity for each of the resources: millicores, bytes, bytes and pods.
type amount [len(resources)]int64

func amountOf(list corev1.ResourceList) amount {
	return amount{cpu: list.Cpu().MilliValue(), memory: list.Memory().Value(), storage: list.StorageEphemeral().Value(), slots: list.Pods().Value()}
}

func (a amount) plus(b amount) amount {
	for r := range a {
		a[r] += b[r]
	}
	return a
}

func (a amount) minus(b amount) amount {
	for r := range a {
		a[r] -= b[r]
	}
	return a
}

func (a amount) atLeast(b amount) amount {
	for r := range a {
		a[r] = max(a[r], b[r])
	}
	return a
}

// lacks returns the resources of which a request needs more than a has. Like the scheduler, it ignores resources that
// are not requested.
func (a amount) lacks(request amount) (names []string) {
	for r, name := range resources {
		if request[r] > max(a[r], 0) {
			names = append(names, string(name))
		}
	}
	return names
}

func (a amount) String() string {
	return fmt.Sprintf("%s of cpu and %s of memory",
		resource.NewMilliQuantity(a[cpu], resource.DecimalSI), resource.NewQuantity(a[memory], resource.BinarySI))
}

func requestsOf(pod *corev1.Pod) amount {
	requests := amountOf(resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}))
	requests[slots] = 1
	return requests
}

// templateRequests returns the requests of a pod that is created from a template. The API server defaults each missing
// request to the limit.
func templateRequests(spec *corev1.PodSpec) amount {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			requests := corev1.ResourceList{}
			maps.Copy(requests, containers[i].Resources.Limits)
			maps.Copy(requests, containers[i].Resources.Requests)
			containers[i].Resources.Requests = requests
		}
	}
	return requestsOf(pod)
}

// Usage is what each pod of one node requests.
type Usage map[types.UID]amount

// UsageOf returns the usage of a node with these pods. A terminating pod counts only once its grace period has passed,
// since it may then stay indefinitely.
func UsageOf(pods []*corev1.Pod, now time.Time) Usage {
	usage := Usage{}
	for _, pod := range pods {
		leaving := pod.DeletionTimestamp != nil && now.Before(pod.DeletionTimestamp.Time)
		if !leaving && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			usage[pod.UID] = requestsOf(pod)
		}
	}
	return usage
}
