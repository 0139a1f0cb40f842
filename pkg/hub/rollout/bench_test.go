package rollout_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

const sceneCanaries = 5

// scene is a moment at which the planner is measured. It is reached from a fleet at rest.
type scene struct {
	name  string
	reach func(f *fleet)
}

func (s scene) fleet(t testing.TB, size int) *fleet {
	f := newFleet(t, size, sceneCanaries, fmt.Sprintf(policyWith, canaries))
	f.unchecked = true
	f.finish()
	f.policy.Spec.Rollout.MaxConcurrency = new(intstr.FromString("10%"))
	s.reach(f)
	f.unchecked = false
	return f
}

var scenes = []scene{
	{"at rest", func(*fleet) {}},
	{"a tenth in progress", func(f *fleet) {
		f.publish(2)
		f.runUntil(func() bool { return f.clusters[0].installed == 2 })
		f.run(1)
	}},
	{"a canary's catalog lags", func(f *fleet) {
		f.publish(2)
		f.clusters[len(f.clusters)-1].head = 1
		f.run(8)
	}},
}

// measure runs a benchmark for each scene and size of fleet.
func measure(b *testing.B, run func(b *testing.B, in *rollout.Input)) {
	b.Helper()
	for _, size := range []int{1000, 10000} {
		for _, scene := range scenes {
			b.Run(fmt.Sprintf("%d/%s", size, scene.name), func(b *testing.B) {
				f := scene.fleet(b, size)
				b.ReportAllocs()
				run(b, f.input())
			})
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	measure(b, func(b *testing.B, in *rollout.Input) {
		for b.Loop() {
			rollout.Decide(in)
		}
	})
}

// BenchmarkStep measures the event of one cluster's report.
func BenchmarkStep(b *testing.B) {
	measure(b, func(b *testing.B, in *rollout.Input) {
		planner, members := rollout.NewPlanner(), in.Members
		planner.Step(in)
		for i := 0; b.Loop(); i = (i + 1) % len(members) {
			in.Members = members[i : i+1]
			planner.Step(in)
		}
	})
}
