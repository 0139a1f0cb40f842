package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Source is the policy that another promotes from.
type Source struct {
	// Chain is the source, its own source and so on, as far as they exist, ending at the first
	// repeat. It is empty if the source does not exist.
	Chain []v1alpha1.PolicyReference
	// Targets are those that name the source.
	Targets []*v1alpha1.GitOpsTarget
	// Removed names the clusters whose targets no longer do. Only [Planner.Step] needs it.
	Removed []string
}

// FollowSources returns [Source.Chain] for a policy, given a way to look up others.
func FollowSources(policy *v1alpha1.GitOpsPolicy, lookUp func(v1alpha1.PolicyReference) *v1alpha1.GitOpsPolicy) []v1alpha1.PolicyReference {
	var chain []v1alpha1.PolicyReference
	for {
		source, ok := policy.Source()
		if !ok || slices.Contains(chain, source) {
			return chain
		}
		if policy = lookUp(source); policy == nil {
			return chain
		}
		chain = append(chain, source)
	}
}

// PromotedVersion returns the highest version that a policy's promoteFrom has allowed, or zero.
func PromotedVersion(policy *v1alpha1.GitOpsPolicy, track v1alpha1.Track) operatorversion.Version {
	if policy.Status.Rollout == nil {
		return operatorversion.Version{}
	}
	return readVersions(policy.Status.Rollout.Promoted)[track]
}

// promote returns the promoted versions, raised by whatever has now soaked, and reports on them.
func (p *pass) promote() versions {
	promoted := maps.Clone(p.promoted)
	source, _ := p.Policy.Source()
	if due, _, ok := p.source.timers.first(); ok {
		p.clock.reached(due)
	}
	report := func(reason, message string, args ...any) {
		if p.out.Promotion != nil && p.out.Promotion.Status == metav1.ConditionFalse {
			return // Only the first obstacle is reported.
		}
		status := metav1.ConditionFalse
		if reason == v1alpha1.ReasonPromoted {
			status = metav1.ConditionTrue
		}
		p.out.Promotion = &metav1.Condition{
			Type: v1alpha1.ConditionPromoted, Status: status, Reason: reason, Message: text.Clean(fmt.Sprintf(message, args...), v1alpha1.MaxMessageLength),
		}
	}
	switch {
	case len(p.Source.Chain) == 0:
		report(v1alpha1.ReasonSourceNotFound, "there is no GitOpsPolicy %s to promote from; create it, or correct rollout.promoteFrom", source)
		return promoted
	case slices.Contains(p.Source.Chain, p.Ref):
		report(v1alpha1.ReasonPromotionCycle, "promoteFrom leads back to this policy (%s); remove it from one of them", strings.Trim(fmt.Sprint(p.Source.Chain), "[]"))
		return promoted
	case p.source.size == 0:
		report(v1alpha1.ReasonSourceEmpty, "GitOpsPolicy %s has no clusters, so nothing has soaked", source)
		return promoted
	}

	// What has soaked on any channel is kept, since this policy may move there after its source has moved on.
	for track, soaking := range p.source.tracks {
		if p.source.firstUnhealthy(track) == nil && p.source.firstAwaitingChange(track) == nil {
			if version, due := p.soakOf(soaking); version.Compare(promoted[track]) > 0 && p.clock.reached(due) {
				promoted.raise(track, version)
			}
		}
	}
	for _, track := range p.tracks() {
		soaking, unhealthy := p.source.tracks[track], p.source.firstUnhealthy(track)
		if soaking == nil && unhealthy == nil {
			var kept string
			if version := promoted[track]; !version.IsZero() {
				kept = fmt.Sprintf("%s stays promoted, and nothing newer is: ", version)
			}
			report(v1alpha1.ReasonSourceMismatch, "%sno cluster of GitOpsPolicy %s follows package %s in channel %s; give both policies the same",
				kept, source, track.Package, cmp.Or(track.Channel, "(unset)"))
			continue
		}
		if unhealthy != nil {
			cause := p.cache.causeOf(unhealthy.GitOpsTarget)
			report(v1alpha1.ReasonSourceNotHealthy, "nothing more is promoted while cluster %s of GitOpsPolicy %s does not run the operator well (%s): %s",
				unhealthy.Namespace, source, cause.Reason, cause.Message)
			continue
		}
		version, due := p.soakOf(soaking)
		// A target does not say which change it waits for, so any may be the one to this track.
		switch behind := p.source.firstAwaitingChange(track); {
		case behind != nil:
			report(v1alpha1.ReasonSourceNotHealthy, "nothing more is promoted while cluster %s of GitOpsPolicy %s is on another channel, and waits for a change (%s): %s",
				behind.Namespace, source, behind.Spec.Hold.Reason, behind.Spec.Hold.Message)
		case version.Compare(promoted[track]) > 0:
			report(v1alpha1.ReasonSoaking, "%s is soaking on the clusters of GitOpsPolicy %s until %s", version, source, due.UTC().Format(time.RFC3339))
		default:
			report(v1alpha1.ReasonPromoted, "%s has been promoted from GitOpsPolicy %s", promoted[track], source)
		}
	}
	return promoted
}

// tracks returns those that the policy's clusters should follow or, if it has none, its own.
func (p *pass) tracks() []v1alpha1.Track {
	if len(p.index.tracks) == 0 {
		return []v1alpha1.Track{p.Policy.Spec.Operator.Track()}
	}
	return slices.SortedFunc(maps.Keys(p.index.tracks), compareTracks)
}

// soakOf returns the version that all of a track's clusters have reached, and when all will have been healthy for long enough.
func (p *pass) soakOf(track *sourceTrack) (lowest operatorversion.Version, due time.Time) {
	for text := range track.soaking {
		if version := p.cache.version(text); lowest.IsZero() || version.Compare(lowest) < 0 {
			lowest = version
		}
	}
	due, _ = track.soakEnds.last()
	return lowest, due
}

// promotedAbove returns the promotion that a cluster's ceiling does not yet record, or nil.
func (p *pass) promotedAbove(c *cluster) *v1alpha1.TrackVersion {
	if c.Wanted.Install == nil && c.Target != nil && c.Target.Spec.Policy == c.spec.Policy {
		// The policy may be missing, and this is then the only record.
		return c.Target.Spec.Promoted
	}
	if c.Wanted.Install == nil || p.rules == nil || p.rules.PromoteFrom == nil {
		return nil
	}
	track := c.Wanted.Install.Operator.Track()
	promoted := p.promoted[track]
	if ceiling := c.spec.Ceiling; promoted.IsZero() ||
		ceiling != nil && ceiling.Promoted && ceiling.Version == promoted.String() && c.spec.Install.Operator.Track() == track {
		return nil
	}
	return &v1alpha1.TrackVersion{Track: track, Version: promoted.String()}
}
