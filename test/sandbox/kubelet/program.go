package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// programTimeout allows for building the program first.
const programTimeout = 5 * time.Minute

// Program is the process of a pod. If it is killed, the kubelet starts it again.
type Program struct {
	*process.Process

	// Name is "manager" or "agent".
	Name string
	// Pod is the pod that it runs for.
	Pod types.NamespacedName

	addresses map[int]string
}

// Address returns the loopback host:port that stands for one of the pod's ports, or "" if no
// argument of the pod names that port.
func (p *Program) Address(podPort int) string { return p.addresses[podPort] }

// Programs returns the processes of all pods, ready or not, ordered by pod.
func (k *Kubelet) Programs() []*Program {
	return k.programs(func(*Program, state) bool { return true })
}

// AwaitProgram waits for a running and ready pod of "manager" or "agent", and returns its process.
func (k *Kubelet) AwaitProgram(ctx context.Context, name string) (*Program, error) {
	var found *Program
	err := kube.Await(ctx, programTimeout, "a ready "+name, func(context.Context) error {
		ready := k.programs(func(p *Program, s state) bool { return p.Name == name && s.ready && p.Running() })
		if len(ready) > 0 {
			found = ready[0]
			return nil
		}
		errs := []error{fmt.Errorf("there is none; see kubelet.log in %s", k.cluster.Dir)}
		for _, p := range k.Programs() {
			if p.Name == name {
				errs = append(errs, errors.New(p.LogTail(15)))
			}
		}
		return errors.Join(errs...)
	})
	return found, err
}

func (k *Kubelet) programs(match func(*Program, state) bool) []*Program {
	k.mu.Lock()
	defer k.mu.Unlock()
	var programs []*Program
	for _, c := range k.containers {
		if p := c.program.Load(); p != nil && match(p, c.currentState()) {
			programs = append(programs, p)
		}
	}
	slices.SortFunc(programs, func(a, b *Program) int { return strings.Compare(a.Pod.String(), b.Pod.String()) })
	return programs
}
