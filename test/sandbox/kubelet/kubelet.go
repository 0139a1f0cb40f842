// Package kubelet simulates the nodes of a cluster. Most pods only get a status; those of the
// add-on's manager and agent, of the GitOps operator and, on request, of Argo CD really run, as local processes.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// Kubelet acts for all the nodes of one cluster.
type Kubelet struct {
	cluster      *kube.Cluster
	initialNodes []Node
	loop         *loop.Loop

	mu         sync.Mutex
	faults     map[string]fault
	containers map[types.UID]*container
	// argoCDPulled is when the first pull of an Argo CD image ends. It is zero until a pod needs one.
	argoCDPulled time.Time
	// images maps an image to the directory of its programs, if they are not the checkout's.
	images sync.Map
	// server, if set, is the URL at which the add-on's programs reach the API server.
	server  atomic.Pointer[string]
	standby atomic.Bool
	// realLeases is true if the add-on's programs keep their own lease timings.
	realLeases atomic.Bool
	runsArgoCD atomic.Bool
	// forwarders maps a servicePort to the net.Listener that stands for it.
	forwarders sync.Map
}

// Start registers the nodes and runs their pods until Stop.
func Start(ctx context.Context, cluster *kube.Cluster, nodes ...Node) (*Kubelet, error) {
	k := &Kubelet{cluster: cluster, initialNodes: nodes, faults: map[string]fault{}, containers: map[types.UID]*container{}}
	err := k.AddNodes(ctx, nodes...)
	if err != nil {
		return nil, err
	}
	if k.loop, err = loop.New(ctx, cluster, "kubelet", &corev1.Pod{}, &corev1.Node{}); err != nil {
		return nil, err
	}
	cluster.RouteServices(k.routeService)
	k.loop.Run(k.syncPods)
	return k, nil
}

// Stop ends the simulation and kills the pods' processes.
func (k *Kubelet) Stop() {
	k.loop.Stop()
	defer k.stopForwarding()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.containers {
		c.kill()
	}
}

// Route makes the add-on's programs in new pods reach the API server through a proxy at that URL.
func (k *Kubelet) Route(url string) { k.server.Store(&url) }

// AddImage makes new pods with this image run the manager, the agent or argocd in a directory, with their own
// lease timings. With any other image they run the checkout's.
func (k *Kubelet) AddImage(image, dir string) { k.images.Store(image, dir) }

// UseRealLeases leaves the add-on's programs in new pods their own lease timings. Otherwise a Lease
// lasts 15 seconds, so that no test waits minutes for that of a killed leader.
func (k *Kubelet) UseRealLeases() { k.realLeases.Store(true) }

// Reset fixes every image, ends a standby and puts the nodes back as they were at the start.
func (k *Kubelet) Reset(ctx context.Context) error {
	k.mu.Lock()
	clear(k.faults)
	k.mu.Unlock()
	k.SetStandby(false)
	k.loop.Wake()
	return k.SetNodes(ctx, k.initialNodes...)
}

func (k *Kubelet) syncPods(ctx context.Context) error {
	pods := &corev1.PodList{}
	if err := k.loop.Cache.List(ctx, pods); err != nil {
		return err
	}
	var errs []error
	exists := map[types.UID]bool{}
	for _, pod := range pods.Items {
		exists[pod.UID] = true
		if pod.Spec.NodeName == "" {
			continue
		}
		// A conflict means that a newer pod is on its way to the cache.
		if err := k.syncPod(ctx, &pod); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			errs = append(errs, fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, err))
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for uid, c := range k.containers {
		if !exists[uid] && c.stop() {
			delete(k.containers, uid)
		}
	}
	return errors.Join(errs...)
}

func (k *Kubelet) syncPod(ctx context.Context, pod *corev1.Pod) error {
	node, key := &corev1.Node{}, client.ObjectKey{Name: pod.Spec.NodeName}
	err := k.loop.Cache.Get(ctx, key, node)
	if apierrors.IsNotFound(err) {
		err = k.cluster.Client.Get(ctx, key, node)
	}
	switch {
	case apierrors.IsNotFound(err):
		return k.remove(ctx, pod)
	case err != nil:
		return err
	case !isReady(node):
		// Nothing on such a node starts, or finishes being deleted.
		k.stopContainer(pod)
		return k.writeStatus(ctx, pod, unreachableStatus(pod))
	case pod.DeletionTimestamp != nil:
		return k.remove(ctx, pod)
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return nil
	}
	return k.writeStatus(ctx, pod, k.runPod(ctx, pod))
}

// remove deletes a pod for good, once its process has ended.
func (k *Kubelet) remove(ctx context.Context, pod *corev1.Pod) error {
	released := pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
	if !k.stopContainer(pod) || released {
		return nil
	}
	return k.cluster.Client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
}

// stopContainer asks the pod's process to end, and reports whether there is none any more.
func (k *Kubelet) stopContainer(pod *corev1.Pod) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if c := k.containers[pod.UID]; c != nil && !c.stop() {
		return false
	}
	delete(k.containers, pod.UID)
	return true
}

// runPod starts the pod's program, if it has one, and returns the pod's status.
func (k *Kubelet) runPod(ctx context.Context, pod *corev1.Pod) *corev1.PodStatus {
	k.mu.Lock()
	defer k.mu.Unlock()
	initialized := true
	inits := make([]state, len(pod.Spec.InitContainers))
	for i, spec := range pod.Spec.InitContainers {
		last := lastStatus(pod.Status.InitContainerStatuses, spec.Name)
		switch {
		case !initialized:
			inits[i].waiting = reasonInitializing
		case k.faults[spec.Image] != none && last.State.Terminated == nil:
			inits[i], initialized = k.faultyState(&spec, last), false
		default:
			inits[i] = state{completed: true, ready: true, restarts: last.RestartCount}
		}
	}
	states := make([]state, len(pod.Spec.Containers))
	for i, spec := range pod.Spec.Containers {
		states[i].waiting = reasonInitializing
		if initialized {
			states[i] = k.runContainer(ctx, pod, &spec)
		}
	}
	return podStatus(pod, inits, states)
}

func (k *Kubelet) runContainer(ctx context.Context, pod *corev1.Pod, spec *corev1.Container) state {
	c, last := k.containers[pod.UID], lastStatus(pod.Status.ContainerStatuses, spec.Name)
	isProgram := k.programName(spec) != ""
	switch {
	case k.faults[spec.Image] != none:
		if c != nil && isProgram {
			c.stop()
		}
		return k.faultyState(spec, last)
	case (!isProgram || isArgoCD(spec)) && k.pulling(pod, spec.Image):
		return state{waiting: reasonCreating}
	case !isProgram:
		return state{ready: true, restarts: last.RestartCount}
	case c == nil || c.ended():
		c = k.startContainer(ctx, pod.DeepCopy(), spec, last.RestartCount)
		k.containers[pod.UID] = c
	}
	return c.currentState()
}

// pulling reports whether a pod has to wait for a cluster's first Argo CD image. The pull lasts until no pod has been created
// for some seconds. The operator restarts Dex several times after it has created an instance, for longer on a busy
// machine. With no wait, the instance would be ready for a moment between two restarts, as no real one is.
func (k *Kubelet) pulling(pod *corev1.Pod, image string) bool {
	const pullTime = 5 * time.Second
	needsIt, end := strings.HasPrefix(image, "argocd:"), pod.CreationTimestamp.Add(pullTime)
	if (needsIt && k.argoCDPulled.IsZero() || time.Now().Before(k.argoCDPulled)) && end.After(k.argoCDPulled) {
		k.argoCDPulled = end
		time.AfterFunc(time.Until(end), k.loop.Wake)
	}
	return needsIt && time.Now().Before(k.argoCDPulled)
}
