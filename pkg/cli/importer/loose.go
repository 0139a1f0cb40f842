package importer

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// looseName is the name of a GitOpsPolicy that is made from manifests outside any policy.
const looseName = "gitops"

// readLoose makes a policy of each Subscription to the operator, with the manifests that are applied together with it.
// If those have several such Subscriptions, each gets only the manifests of its own file.
func (im *importer) readLoose(documents []input.Document) {
	type scope struct{ unit, file string }
	owners := map[scope][]*policy{}
	own := map[int]*policy{}
	for i, d := range documents {
		if subscribesToGitOps(d.Object()) {
			p := &policy{origin: originOf(d.Document), key: types.NamespacedName{Namespace: im.Namespace, Name: im.freeName(len(own) + 1)}, loose: true}
			im.policies, own[i] = append(im.policies, p), p
			for _, s := range []scope{{unit: d.Unit}, {d.Unit, d.File}} {
				owners[s] = append(owners[s], p)
			}
		}
	}
	for i, d := range documents {
		candidates := owners[scope{unit: d.Unit}]
		if own[i] != nil {
			candidates = []*policy{own[i]}
		} else if len(candidates) > 1 {
			candidates = owners[scope{d.Unit, d.File}]
		}
		o, kind := originOf(d.Document), kindOf(d.Object())
		if len(candidates) != 1 {
			im.say(unowned(o, d.Object()))
			continue
		}
		// Outside a Policy, {{ }} in these groups is their own controller's template syntax.
		literal := kind.Group == argoGroup || kind.Group == "external-secrets.io"
		candidates[0].add(o, entrySettings{complianceType: "musthave", literal: literal, remarks: doubtsOf(d)}, d.Object())
	}
}

// freeName returns the name of the nth loose policy, or a later one if that is taken.
func (im *importer) freeName(n int) string {
	named := sliceutil.Filter(im.policies, func(p *policy) bool { return p.key.Namespace == im.Namespace })
	for ; ; n++ {
		name := looseName
		if n > 1 {
			name = fmt.Sprintf("%s-%d", looseName, n)
		}
		if !slices.ContainsFunc(named, func(p *policy) bool { return p.key.Name == name }) {
			return name
		}
	}
}

// unowned says what becomes of a manifest that is neither in a policy nor beside the operator's Subscription.
func unowned(o origin, manifest object) remark {
	switch kind := kindOf(manifest); {
	case isOLMv1(manifest):
		return o.remark(Failed, "%s", olmV1Unsupported)
	case subscribes(manifest):
		return otherPackage(o, manifest)
	case isHubKind(kind):
		return o.remark(Action, "it is an object of the hub: keep it there")
	case kind.Group == argoGroup || kind == gitopsServiceKind:
		return o.remark(NotConverted, "it belongs to no policy, and to no single Subscription to the operator")
	}
	return o.remark(Detail, "it belongs to no policy, and to no single Subscription to the operator")
}
