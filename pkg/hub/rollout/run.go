package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// A run is one change on its way through the fleet. Sign-offs and passed stages are bound to it, so another run starts
// whenever the clusters would get something that those were not about: an edit, a new agent, a newer release, or a
// spec that a template now resolves differently. A cluster that joins, or comes back, takes part in the last run.

// maxRunPrefix leaves room in a name for the run's number and digest.
const maxRunPrefix = 220

// storedRun is what a cluster's evaluation reads of the last run on record. It is zero if there is none.
type storedRun struct {
	Name     string
	versions versions
	// present means that the policy, its approved versions and the agent are still those of the run.
	present bool
	// relied means that the run is present, and has a sign-off or a stage that has passed.
	relied bool
}

// readRun reads the last run from the policy's status or, if a restore has lost that, from its record.
func (p *pass) readRun() {
	if p.lastRun = p.stored.Run; p.LastRun != nil && (p.lastRun == nil || p.LastRun.Number > p.lastRun.Number) {
		p.lastRun = p.LastRun
	}
	// The spec has come from JSON, and so can be encoded.
	encoded, _ := json.Marshal([]any{new(p.Policy.Spec.Staged()), p.out.ApprovedVersions, p.agentImage})
	sum := sha256.Sum256(encoded)
	p.digest = hex.EncodeToString(sum[:5])
	if last := p.lastRun; last != nil {
		p.run = storedRun{Name: last.Name, versions: readVersions(last.Versions), present: last.Digest == p.digest}
		p.run.relied = p.run.present && (len(last.PassedStages) > 0 || len(p.approvals.SignOffs(last.Name)) > 0)
	}
}

// changes reports whether the rollout has something to bring to a cluster, or is still bringing it.
func (p *pass) changes(c *cluster) bool {
	return c.wanted != nil && (c.specPending() || p.agentPending(c) || c.inProgress() || p.failed(c) || c.needsPermit())
}

// wantedChanged reports whether the policy resolves to another spec for a cluster than its target has on record.
func (c *cluster) wantedChanged() bool {
	return c.Wanted.Install != nil && c.spec.WantedRevision != "" && c.spec.WantedRevision != c.Wanted.Install.Revision
}

// recordWanted notes what the policy resolves to. While the stored run is relied on, the difference is left
// standing until the next run is on record. Otherwise a crash in between would hide the change.
func (p *pass) recordWanted(c *cluster) {
	switch {
	case p.exists && p.rules == nil:
		c.spec.WantedRevision = ""
	case p.exists && c.Wanted.Install != nil && (!c.wantedChanged() || !p.run.relied):
		c.spec.WantedRevision = c.Wanted.Install.Revision
	}
}

// upgradeOf returns the version that a cluster is to be upgraded to, or zero.
func (p *pass) upgradeOf(c *cluster) v1alpha1.TrackVersion {
	if !p.changes(c) || !c.wanted.Enforced() {
		return v1alpha1.TrackVersion{}
	}
	version := p.destination(c)
	if p.cache.version(version).Compare(p.choices(c).Installed) <= 0 {
		version = ""
	}
	if version == "" && !c.specPending() && (c.inProgress() || p.failed(c)) {
		version = c.spec.Admission.Destination
	}
	if version == "" {
		return v1alpha1.TrackVersion{}
	}
	return v1alpha1.TrackVersion{Track: c.wanted.Operator.Track(), Version: version}
}

// partOfRun reports whether all that a cluster would get is what the stored run is about.
func (p *pass) partOfRun(c *cluster) bool {
	upgrade := p.upgradeOf(c)
	return p.run.present && !c.wantedChanged() && p.cache.version(upgrade.Version).Compare(p.run.versions[upgrade.Track]) <= 0
}

// presentRun returns a copy of the run that this pass belongs to, or nil if there has been none.
func (p *pass) presentRun() *v1alpha1.Run {
	upgrades := readVersions(slices.Collect(maps.Keys(p.index.upgrades)))
	if last := p.lastRun; last != nil && p.run.present {
		run, all, superseded := last.DeepCopy(), maps.Clone(p.run.versions), false
		for track, version := range upgrades {
			had := all[track]
			superseded = superseded || !had.IsZero() && version.Compare(had) > 0
			all.raise(track, version)
		}
		// A run that nothing relies on yet takes in what comes to light as it goes, such as where a new channel leads.
		run.Versions = all.list()
		grown := p.index.wantedChanged > 0 || !slices.Equal(run.Versions, last.Versions)
		if !superseded && (!grown || !p.run.relied && !last.Complete) {
			return run
		}
	} else if p.index.changing == 0 && (last == nil || last.Complete) {
		return last.DeepCopy()
	}
	number := cmp.Or(p.lastRun, &v1alpha1.Run{}).Number + 1
	prefix := strings.TrimRight(p.Ref.Name[:min(len(p.Ref.Name), maxRunPrefix)], ".-")
	// The numbers start again if all records are lost. The suffix then keeps a sign-off in Git from applying to another change.
	suffix := sha256.Sum256(fmt.Append(nil, p.digest, upgrades.list()))
	return &v1alpha1.Run{Name: fmt.Sprintf("%s-%d-%x", prefix, number, suffix[:3]), Number: number, Digest: p.digest, Versions: upgrades.list()}
}

// concludeRun notes whether the run is complete. One that was opens again for a cluster that catches up, but not for one that joins.
func (p *pass) concludeRun(state v1alpha1.RolloutState) {
	switch run := p.nextRun; {
	case run == nil || run.Digest != p.digest:
	case state == v1alpha1.RolloutComplete && p.index.wantedChanged == 0:
		run.Complete = true
	case p.index.catchingUp > 0:
		run.Complete = false
	}
}

// signOffOf returns the sign-off that allows a cluster to be admitted to all that is due, or nil.
func (p *pass) signOffOf(c *cluster) *v1alpha1.GitOpsApproval {
	if !p.manual(c) || !p.partOfRun(c) {
		return nil
	}
	return p.approvals.SignOff(p.run.Name, p.stages[c.stage].Name)
}

// manual reports whether a cluster's stage needs a sign-off.
func (p *pass) manual(c *cluster) bool {
	return c.stage != noStage && p.stages[c.stage].Approval == v1alpha1.StageManual
}

// awaitsSignOff reports whether a cluster may not be admitted for lack of one.
func (p *pass) awaitsSignOff(c *cluster) bool { return p.manual(c) && c.signOff == nil }

// lostSignOff reports whether an admitted cluster has to stop for lack of a sign-off. The one that it was admitted
// under is enough, so a cluster ends the upgrade that it is on although a newer release has started another run.
func (p *pass) lostSignOff(c *cluster) bool {
	had := c.spec.Admission.SignOff
	return p.awaitsSignOff(c) && (had == nil || !p.approvals.Has(had))
}

// noteRun records in a cluster's admission which run has admitted it, and under which sign-off.
func (p *pass) noteRun(c *cluster) {
	a := c.spec.Admission
	if a.SignOff = nil; c.signOff != nil {
		a.SignOff = new(c.signOff.Record())
	}
	if p.nextRun != nil {
		a.Run = p.nextRun.Name
	}
}
