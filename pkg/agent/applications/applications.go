// Package applications finds the Argo CD Applications that were healthy before a change, and are not after it.
// The hub's rollout decides what that means.
package applications

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

type health int

const (
	healthy health = iota
	// suspended is something that a person has asked for, such as a paused Deployment.
	suspended
	progressing
	broken
)

func healthOf(app *foreign.Application) health {
	// Argo CD keeps the last health of an Application whose manifests it can no longer render.
	if app.Status.Sync.Status == "Unknown" {
		return broken
	}
	// Its health follows the policy's rollout, so on a hub that manages itself each would wait for the other.
	if app.DeliversPolicy {
		return healthy
	}
	switch app.Status.Health.Status {
	case "Healthy":
		return healthy
	case "Suspended":
		return suspended
	case "Progressing":
		return progressing
	}
	return broken
}

func nameOf(app *foreign.Application) string { return app.Namespace + "/" + app.Name }

func checksumOf(app *foreign.Application) uint32 { return crc32.ChecksumIEEE([]byte(nameOf(app))) }

// Baseline notes which Applications are healthy. It lists the others, which are usually few.
func Baseline(since metav1.Time, installed string, apps []*foreign.Application) *v1alpha1.ApplicationBaseline {
	baseline := &v1alpha1.ApplicationBaseline{Since: since, Version: installed}
	for _, app := range apps {
		if baseline.Newest == nil || baseline.Newest.Before(&app.CreationTimestamp) {
			baseline.Newest = app.CreationTimestamp.DeepCopy()
		}
		if healthOf(app) != healthy {
			baseline.Unhealthy = binary.BigEndian.AppendUint32(baseline.Unhealthy, checksumOf(app))
		}
	}
	return baseline
}

// counted returns the Applications that were healthy in a baseline. It leaves out those that have been created or deleted since.
func counted(baseline *v1alpha1.ApplicationBaseline, apps []*foreign.Application) []*foreign.Application {
	unhealthy := map[uint32]bool{}
	for checksum := range slices.Chunk(baseline.Unhealthy, crc32.Size) {
		if len(checksum) == crc32.Size {
			unhealthy[binary.BigEndian.Uint32(checksum)] = true
		}
	}
	return sliceutil.Filter(apps, func(app *foreign.Application) bool {
		existed := baseline.Newest != nil && !baseline.Newest.Before(&app.CreationTimestamp)
		return existed && app.DeletionTimestamp == nil && !unhealthy[checksumOf(app)]
	})
}

// Compare counts the Applications that were healthy in a baseline, and are not now. One that the installed version
// has yet to render counts as progressing. The Applications are sorted.
func Compare(baseline *v1alpha1.ApplicationBaseline, installed string, apps []*foreign.Application) *v1alpha1.ApplicationReport {
	names, r := map[health][]string{}, refreshes{baseline, installed}
	for _, app := range counted(baseline, apps) {
		now := healthOf(app)
		if r.due(app) || r.waiting(app) {
			now = max(now, progressing)
		}
		if now >= progressing {
			names[now] = append(names[now], nameOf(app))
		}
	}
	all := slices.Concat(names[broken], names[progressing])
	return &v1alpha1.ApplicationReport{
		Since: baseline.Since, Broken: int32(len(names[broken])), Progressing: int32(len(names[progressing])),
		Names: all[:min(len(all), v1alpha1.MaxApplicationNames)],
	}
}
