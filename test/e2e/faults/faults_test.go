package faults_test

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/proxy"
)

// fault is something that goes wrong, and is then put right.
type fault struct {
	name string
	// onHub means that the manager's writes time it, and not those of the victim's agent.
	onHub bool
	// prepare is called before the phase starts.
	prepare func(s *scene, victim *cluster) strike
}

// strike breaks something while a program's writes are blocked, so it must not wait for that program.
// The aftermath runs once they go on, and mends what does not mend itself.
type strike func() (aftermath func())

// sudden is the prepare of a fault that needs no preparation.
func sudden(hit func(s *scene, victim *cluster) (aftermath func())) func(*scene, *cluster) strike {
	return func(s *scene, victim *cluster) strike { return func() func() { return hit(s, victim) } }
}

var killAgent = fault{name: "kill an agent", prepare: sudden(func(s *scene, victim *cluster) func() {
	return s.killPrograms(victim.Cluster.Cluster)
})}

var killManager = fault{name: "kill the manager", onHub: true, prepare: sudden(func(s *scene, _ *cluster) func() {
	return s.killPrograms(s.fleet.Hub)
})}

var killClusterAPI = fault{name: "kill a cluster's API server", prepare: sudden(func(s *scene, victim *cluster) func() {
	return s.killAPIServer(victim.Cluster.Cluster)
})}

var killHubAPI = fault{name: "kill the hub's API server", onHub: true, prepare: sudden(func(s *scene, _ *cluster) func() {
	return s.killAPIServer(s.fleet.Hub)
})}

// killPrograms leaves it to the kubelet to start them again.
func (s *scene) killPrograms(c *sandbox.Cluster) (aftermath func()) {
	programs := c.Kubelet.Programs()
	require.NotEmpty(s, programs)
	for _, program := range programs {
		program.Kill()
	}
	return func() {}
}

func (s *scene) killAPIServer(c *sandbox.Cluster) (aftermath func()) {
	c.APIServer.Kill()
	return func() { require.NoError(s, c.StartAPIServer(s.Context())) }
}

// outage lets a fault last for a while.
func (s *scene) outage() {
	time.Sleep(2*time.Second + time.Duration(s.random.Int64N(int64(4*time.Second))))
}

var cutOff = fault{name: "cut a cluster off", prepare: sudden(func(s *scene, victim *cluster) func() {
	s.goOffline(victim)
	return func() {
		s.outage()
		require.NoError(s, victim.Managed.GoOnline(s.Context()))
	}
})}

// goOffline returns once the manager has stopped trusting the cluster's last report.
func (s *scene) goOffline(c *cluster) {
	s.Helper()
	require.NoError(s, c.Managed.GoOffline(s.Context()))
	awaitObject(s, fleet.AddOnKey(c.Name), fleet.Is(v1alpha1.ComplianceUnknown), fleet.Because(v1alpha1.ReasonClusterOffline))
}

var loseCatalog = fault{name: "take the catalog away", prepare: sudden(func(s *scene, victim *cluster) func() {
	require.NoError(s, victim.OLM.Disconnect(s.Context(), catalog()))
	return func() {
		s.outage()
		require.NoError(s, victim.Publish(s.Context(), catalog()))
	}
})}

var recreateAddOn = fault{name: "recreate an add-on", prepare: sudden(func(s *scene, victim *cluster) func() {
	s.remove(newAddOn(victim))
	return func() {
		if s.random.IntN(2) == 0 {
			s.Log("the add-on comes back only after its GitOpsInstall has gone")
			s.awaitGone(victim.Client, client.ObjectKey{Name: v1alpha1.InstallName}, &v1alpha1.GitOpsInstall{})
		}
		require.NoError(s, s.hub.Create(s.Context(), newAddOn(victim)))
	}
})}

var restoreHub = fault{name: "restore the hub", onHub: true, prepare: sudden(func(s *scene, _ *cluster) func() {
	saved := s.backUp()
	s.remove(saved.policy)
	return func() {
		s.remove(saved.addOns...)
		s.restore(append(saved.addOns, saved.policy)...)
	}
})}

var killLeader = fault{name: "kill the leader of two", onHub: true, prepare: func(s *scene, _ *cluster) strike {
	hub, lease := s.fleet.Hub, client.ObjectKey{Namespace: fleet.Namespace, Name: "gitops-policy-manager"}
	leader, err := hub.Kubelet.AwaitProgram(s.Context(), "manager")
	require.NoError(s, err)
	holder := ptr.Deref(awaitObject[coordinationv1.Lease](s, lease).Spec.HolderIdentity, "")
	require.NoError(s, s.fleet.InstallChart(s.Context(), "--set", "manager.replicas=2"))
	s.await("a second manager", func(context.Context) error { return fleet.Expect("their number", len(hub.Kubelet.Programs()), 2) })

	takeOver := func() {
		awaitObject(s, lease, func(l *coordinationv1.Lease) error {
			if next := ptr.Deref(l.Spec.HolderIdentity, ""); next == "" || next == holder {
				return errors.New("the other replica has not taken over")
			}
			return nil
		})
		s.await("the other replica to finish the change", s.converged)
		require.NoError(s, leader.Resume())
	}
	return func() func() {
		leader.Kill()
		// The kubelet brings it back at once. Paused, it cannot win the Lease again.
		s.await("the killed manager to restart", func(context.Context) error { return leader.Pause() })
		return takeOver
	}
}}

var writeFaults = []proxy.Fault{proxy.Conflict, proxy.Throttle, proxy.Timeout, proxy.LostReply}

// failRequests starts with the phase, and lasts until the fleet has converged in spite of it.
var failRequests = fault{name: "fail requests", onHub: true, prepare: func(s *scene, _ *cluster) strike {
	programs := []*proxy.Proxy{s.hubProxy, s.canary.proxy, s.follower.proxy}
	for i, repeats := range []int{6, 2, 2} {
		programs[i].Inject(s.script(repeats))
	}
	outlast := func() {
		s.await("the fleet to converge while requests fail", s.converged)
		for _, p := range programs {
			injected := p.Inject(proxy.Script{})
			s.Logf("writes met %q", injected)
			require.Subset(s, injected, writeFaults)
		}
	}
	return func() func() { return outlast }
}}

// script repeats all the faults several times, each time in another order. A failed write is tried
// again, so even a phase of four writes meets every fault once.
func (s *scene) script(repeats int) proxy.Script {
	var script proxy.Script
	for range repeats {
		script.Writes = append(script.Writes, shuffled(s.random, slices.Concat(writeFaults, []proxy.Fault{proxy.None, proxy.None})...)...)
		script.Reads = append(script.Reads, shuffled(s.random, proxy.Throttle, proxy.Timeout, proxy.None, proxy.None, proxy.None, proxy.None)...)
	}
	return script
}
