package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// programTimeout allows for building the program first.
const programTimeout = 5 * time.Minute

// OperatorCommand is the container command that runs the real operator.
const OperatorCommand = "/" + operatorProgram

const operatorProgram = "gitopsoperator"

// programName returns the program that a container runs, or "" if it runs none. Other projects
// call their command /manager too, so the add-on's programs are also known by the container's name.
func (k *Kubelet) programName(spec *corev1.Container) string {
	switch {
	case k.runsArgoCD.Load() && isArgoCD(spec):
		return argoCDProgram
	case len(spec.Command) == 0:
		return ""
	case spec.Command[0] == OperatorCommand:
		return operatorProgram
	case spec.Command[0] == "/"+spec.Name && (spec.Name == "manager" || spec.Name == "agent"):
		return spec.Name
	}
	return ""
}

func isAddOn(program string) bool { return program != operatorProgram && program != argoCDProgram }

// Program is the process of a pod. If it is killed, the kubelet starts it again.
type Program struct {
	*process.Process

	// Name is "manager", "agent", "gitopsoperator" or "argocd".
	Name string
	// Pod is the pod that it runs for.
	Pod types.NamespacedName

	addresses map[int]string
	standby   bool
}

// Address returns the loopback host:port that stands for one of the pod's ports, or "" if no
// argument of the pod names that port.
func (p *Program) Address(podPort int) string { return p.addresses[podPort] }

// Programs returns the processes of the add-on's pods, ready or not, ordered by pod.
func (k *Kubelet) Programs() []*Program {
	return k.programs(func(p *Program, _ state) bool { return isAddOn(p.Name) })
}

// Operators returns the processes of the operator's pods, ready or not, ordered by pod.
func (k *Kubelet) Operators() []*Program {
	return k.programs(func(p *Program, _ state) bool { return p.Name == operatorProgram })
}

// OperatorIsActive reports whether a pod of the operator is ready, and not on standby.
func (k *Kubelet) OperatorIsActive() bool {
	return !k.standby.Load() && len(k.programs(func(p *Program, s state) bool { return p.Name == operatorProgram && s.ready })) > 0
}

// SetStandby restarts the operator without its reconcilers, or with them again. Its pods do not
// show the restart, and its webhook answers either way.
func (k *Kubelet) SetStandby(standby bool) {
	k.standby.Store(standby)
	for _, p := range k.Operators() {
		if k.isOutdated(p) {
			p.Kill()
		}
	}
}

// isOutdated reports whether a process was started before the last change by SetStandby.
func (k *Kubelet) isOutdated(p *Program) bool {
	return p.Name == operatorProgram && p.standby != k.standby.Load()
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
