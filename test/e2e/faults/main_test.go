// Package faults_test breaks one fleet again and again while its policy changes, and checks after
// each round that the fleet has converged, approved nothing that it should not, kept its Argo CD,
// and stopped writing.
//
// The seed picks the phase that each fault meets, the cluster that it hits, and its moment. A moment
// is a count of the writes of a program. Its next write is blocked until the fault has struck, so the
// fault falls inside the phase however slow the machine is. A round fails if the fleet is idle by then.
package faults_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var seed = flag.Uint64("seed", 1, "Picks the phase, the cluster and the moment of each fault.")

// round is one fault in one phase.
type round struct {
	phase phase
	fault fault
}

// schedule has every fault once. Each phase meets one of the kills.
func schedule(random *rand.Rand) []round {
	var rounds []round
	phases := []phase{install, upgrade, nodeMove, stagedRollout}
	for i, kill := range shuffled(random, killAgent, killManager, killClusterAPI, killHubAPI) {
		rounds = append(rounds, round{phases[i], kill})
	}
	phases = shuffled(random, upgrade, nodeMove, stagedRollout)
	for i, f := range shuffled(random, cutOff, loseCatalog, failRequests, killLeader, recreateAddOn, restoreHub) {
		rounds = append(rounds, round{phases[i%len(phases)], f})
	}
	return rounds
}

func shuffled[T any](random *rand.Rand, items ...T) []T {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func TestFaults(t *testing.T) {
	t.Logf("the seed is %d; to repeat this run: go -C test test -timeout 30m ./e2e/faults -seed %[1]d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	w := startWorld(t)
	run := func(name string, test func(*scene)) {
		// Each has its own source, so that -run changes nothing about those that it selects.
		source := rand.New(rand.NewPCG(*seed, random.Uint64()))
		if !t.Run(name, func(t *testing.T) { test(w.begin(t, source)) }) {
			t.FailNow() // The next would start from a broken fleet.
		}
	}
	for i, r := range schedule(random) {
		run(fmt.Sprintf("%s in %s", r.fault.name, r.phase.name), r.play)
		if i == 0 && !w.installed {
			// -run has left the install out.
			s := w.begin(t, nil)
			install.start(s)
			s.settle()
		}
	}
	run("no fault strikes an idle fleet", idleFleet)
	run("restore a halted and a paused rollout", restoreStoppedRollouts)
	run("untrusted feedback", untrustedFeedback)
	run("at rest", atRest)
}

func (r round) play(s *scene) {
	victim := s.clusters[s.random.IntN(len(s.clusters))]
	program, via, writes := victim.Name+"'s agent", victim.proxy, r.phase.agentWrites
	if r.fault.onHub {
		program, via, writes = "the manager", s.hubProxy, r.phase.managerWrites
	}
	n := 1 + s.random.IntN(writes)
	strike := r.fault.prepare(s, victim)

	before, block := via.Writes().Count, via.BlockAfter(n)
	defer block.Release()
	r.phase.start(s)
	if err := s.awaitMoment(block.Reached); err != nil {
		s.Fatalf("the fault was due after write %d by %s, which has made %d: %v", n, program, via.Writes().Count-before, err)
	}
	aftermath := strike()
	block.Release()
	aftermath()
	s.settle()
	s.Logf("it struck after write %d of %d by %s", n, via.Writes().Count-before, program)
	if r.phase.verify != nil {
		r.phase.verify(s)
	}
}

var errIdle = errors.New("the fleet has converged already, so the fault would prove nothing; lower the phase's count of writes")

// awaitMoment waits until a program is blocked in the middle of a change, or returns errIdle.
func (s *scene) awaitMoment(blocked <-chan struct{}) error {
	var idle bool
	s.await("the moment to strike", func(ctx context.Context) error {
		select {
		case <-blocked:
			idle = s.converged(ctx) == nil
			return nil
		case <-time.After(time.Second):
			err := s.converged(ctx)
			idle = err == nil
			return err
		}
	})
	if idle {
		return errIdle
	}
	return nil
}

// idleFleet checks the suite itself, with a moment that never comes and one that has come too late.
func idleFleet(s *scene) {
	reached := make(chan struct{})
	require.ErrorIs(s, s.awaitMoment(reached), errIdle)
	close(reached)
	require.ErrorIs(s, s.awaitMoment(reached), errIdle)
}

// atRest listens for longer than a round does, and to every writer.
func atRest(s *scene) {
	const quiet = 12 * time.Second
	errs := make(chan error, len(s.clusters)+1)
	go func() { errs <- s.fleet.Hub.AwaitQuiet(s.Context(), quiet, timeout) }()
	for _, c := range s.clusters {
		go func() { errs <- c.AwaitQuiet(s.Context(), quiet, timeout) }()
	}
	s.awaitRest(quiet, s.converged)
	for range cap(errs) {
		require.NoError(s, <-errs)
	}
}
