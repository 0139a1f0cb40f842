// Package channels forecasts whether a cluster would upgrade under a spec, and to which version.
// The hub has no catalog, so it learns a channel's releases from the cluster's own report, then from
// other clusters' reports, and last from the channel's name. No rollout depends on this package.
package channels

import (
	"cmp"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Index has the list of versions that most clusters report for each channel. The zero value is empty.
type Index struct {
	versions map[key]operatorversion.Channel
}

type key struct {
	v1alpha1.Track
	source, sourceNamespace string
}

func keyOf(op *v1alpha1.OperatorSpec, channel string) key {
	return key{
		Track:  v1alpha1.Track{Package: op.PackageName(), Channel: channel},
		source: cmp.Or(op.Source, v1alpha1.DefaultSource), sourceNamespace: cmp.Or(op.SourceNamespace, v1alpha1.DefaultSourceNamespace),
	}
}

// NewIndex reads the reports of some clusters, in any order.
func NewIndex(targets []*v1alpha1.GitOpsTarget) Index {
	reports := map[key]map[string]int{}
	for _, t := range targets {
		if given := t.Spec.Install; given != nil && t.Status.Revision == given.Revision && t.Status.Channel != "" && t.Status.ChannelVersions != "" {
			k := keyOf(&given.Operator, t.Status.Channel)
			if reports[k] == nil {
				reports[k] = map[string]int{}
			}
			reports[k][t.Status.ChannelVersions]++
		}
	}
	index := Index{versions: map[key]operatorversion.Channel{}}
	for k, counts := range reports {
		var mostCommon string
		for versions, count := range counts {
			if cmp.Or(cmp.Compare(count, counts[mostCommon]), cmp.Compare(versions, mostCommon)) > 0 {
				mostCommon = versions
			}
		}
		index.versions[k] = operatorversion.ParseChannel(mostCommon)
	}
	return index
}

// View is one cluster's choices under a spec.
type View struct {
	rollout.Choices
	// Own means that the choices are from the cluster's own report. Otherwise the channel is as other clusters report it, if any do.
	Own bool
}

// View returns what a cluster could upgrade to under a spec. The target may be nil.
func (ix Index) View(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) View {
	choices, own := rollout.ChoicesOf(target, op)
	if !own {
		choices.Channel = ix.versions[keyOf(op, op.Channel)]
	}
	return View{choices, own}
}
