package kubelet

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A crashing container's back-off doubles, as on a real node, but from one second instead of ten.
const (
	firstCrashBackOff = time.Second
	maxCrashDoublings = 8
)

// fault is what is wrong with an image.
type fault int

const (
	none fault = iota
	unpullable
	crashing
)

// Break keeps every pod with this image from being ready. New pods fail to pull it, and pods
// that are running it crash.
func (k *Kubelet) Break(image string) { k.setFault(image, unpullable) }

// Crash makes every container with this image exit as soon as it starts. It stays in
// CrashLoopBackOff, and its restart count rises after 1, 2, 4 and more seconds.
func (k *Kubelet) Crash(image string) { k.setFault(image, crashing) }

// Fix undoes Break and Crash. Containers keep their restart counts.
func (k *Kubelet) Fix(image string) { k.setFault(image, none) }

func (k *Kubelet) setFault(image string, f fault) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.faults[image] = f
	k.loop.Wake()
}

// faultyState returns the next state of a container whose image has a fault.
func (k *Kubelet) faultyState(spec *corev1.Container, last corev1.ContainerStatus) state {
	lastExit := last.LastTerminationState.Terminated
	pulled := last.Image == spec.Image && (last.State.Running != nil || lastExit != nil)
	if k.faults[spec.Image] == unpullable && !pulled {
		return state{waiting: reasonPull, message: fmt.Sprintf("Back-off pulling image %q", spec.Image), restarts: last.RestartCount}
	}
	backOff := func(restarts int32) time.Duration { return firstCrashBackOff << min(restarts-1, maxCrashDoublings) }
	restarts := last.RestartCount
	if restarts == 0 || lastExit == nil || last.State.Running != nil || time.Since(lastExit.FinishedAt.Time) >= backOff(restarts) {
		restarts++
		time.AfterFunc(backOff(restarts)+time.Second, k.loop.Wake)
	}
	return state{waiting: reasonCrash, message: fmt.Sprintf("back-off %s restarting failed container=%s", backOff(restarts), spec.Name), restarts: restarts}
}
