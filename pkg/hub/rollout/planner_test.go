package rollout_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// incremental feeds a Planner only what has changed, as the manager does, and keeps the decisions that stand.
type incremental struct {
	planner           *rollout.Planner
	ref               v1alpha1.PolicyReference
	members, departed map[string]rollout.Member
	source            map[string]*v1alpha1.GitOpsTarget
	decisions         map[string]rollout.Decision
	// decided is the number of decisions that the last step returned.
	decided int
}

// decide returns what Decide does, and checks that the fleet's Planner agrees. So does every test that runs a fleet.
func (f *fleet) decide(in *rollout.Input) rollout.Outcome {
	want := rollout.Decide(in)
	if f.unchecked {
		return want
	}
	if f.incremental == nil || f.incremental.ref != in.Ref {
		f.incremental = &incremental{planner: rollout.NewPlanner(), ref: in.Ref, decisions: map[string]rollout.Decision{}}
	}
	got := f.incremental.step(in)
	require.Len(f.t, f.incremental.decisions, len(want.Decisions))
	for _, d := range want.Decisions {
		if stands := f.incremental.decisions[d.Cluster]; stands.Write != d.Write || !reflect.DeepEqual(stands.Spec, d.Spec) {
			require.Equal(f.t, d, stands, "at %s", f.now)
		}
	}
	if got.Decisions = want.Decisions; !reflect.DeepEqual(want, got) {
		require.Equal(f.t, want, got, "at %s", f.now)
	}
	return want
}

func (x *incremental) step(in *rollout.Input) rollout.Outcome {
	changes := *in
	members, departed := x.members, x.departed
	changes.Members, x.members = changedMembers(in.Members, members)
	changes.Departed, x.departed = changedMembers(in.Departed, departed)
	for _, name := range slices.Concat(slices.Collect(maps.Keys(members)), slices.Collect(maps.Keys(departed))) {
		if x.members[name].Cluster == "" {
			delete(x.decisions, name)
			if x.departed[name].Cluster == "" {
				changes.Removed = append(changes.Removed, name)
			}
		}
	}

	gone := x.source
	changes.Source.Targets, x.source = nil, map[string]*v1alpha1.GitOpsTarget{}
	for _, target := range in.Source.Targets {
		name := target.Namespace
		if x.source[name] = gone[name]; !reflect.DeepEqual(target, gone[name]) {
			x.source[name] = snapshot(target)
			changes.Source.Targets = append(changes.Source.Targets, x.source[name])
		}
		delete(gone, name)
	}
	changes.Source.Removed = slices.Collect(maps.Keys(gone))

	out := x.planner.Step(&changes)
	for _, d := range out.Decisions {
		x.decisions[d.Cluster] = d
	}
	x.decided = len(out.Decisions)
	return out
}

func changedMembers(now []rollout.Member, before map[string]rollout.Member) (changed []rollout.Member, all map[string]rollout.Member) {
	all = make(map[string]rollout.Member, len(now))
	for _, m := range now {
		old := before[m.Cluster]
		if old.Wanted.Install != nil && m.Wanted.Install != nil && old.Wanted.Install.Revision == m.Wanted.Install.Revision {
			m.Wanted.Install = old.Wanted.Install
		}
		if !reflect.DeepEqual(&m, &old) {
			m.Target = snapshot(m.Target)
			changed, old = append(changed, m), m
		}
		all[m.Cluster] = old
	}
	return changed, all
}

// snapshot copies the parts of a target that tests change in place.
func snapshot(target *v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget {
	if target == nil {
		return nil
	}
	copied := *target
	copied.Spec.Admission = target.Spec.Admission.DeepCopy()
	return &copied
}

func TestAStepDecidesOnlyForTheChangedClusterAndTheCanaries(t *testing.T) {
	all := append(slices.Clone(scenes), scene{"waiting for windows", func(f *fleet) {
		f.policy.Spec.MaintenanceWindows = daily("3", time.Hour)
		f.finish()
		f.publish(2)
		f.run(5)
	}}, scene{"paused, with joiners", func(f *fleet) {
		f.policy.Spec.Rollout.Paused, f.readsHub = true, true
		for range 50 {
			f.join()
		}
		f.run(5)
	}})
	for _, scene := range all {
		t.Run(scene.name, func(t *testing.T) {
			f := scene.fleet(t, 200)
			f.decide(f.input())
			f.clusters[100].offline = true
			f.decide(f.input())
			assert.Equal(t, 1+sceneCanaries, f.incremental.decided)
		})
	}
}
