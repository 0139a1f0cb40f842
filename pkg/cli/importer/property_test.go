package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

const seeds = 700

// TestImportNeverDoesMoreThanItsInput compares, cluster by cluster, what generated Policies enforce with what their
// imported form does. To repeat one seed, add /seed=N$ to -run.
func TestImportNeverDoesMoreThanItsInput(t *testing.T) {
	ran, seen := 0, map[string]int{}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ran++
			r := importSeed(t, seed)
			r.checkPlacements()
			for _, c := range r.fleet {
				effects := r.effects(c)
				for _, p := range r.out.policies {
					if p.enforces() && slices.Contains(p.clusters, c) {
						r.checkOperator(p, c, effects)
						r.checkItems(p, c, effects)
					}
				}
				for _, e := range effects {
					r.checkExplained(e, c)
				}
			}
			for feature := range r.features {
				seen[feature]++
			}
		})
	}
	if ran < seeds || t.Failed() {
		return
	}
	// An importer that enforces nothing would pass, as would a generator whose input is never converted.
	t.Log(seen)
	for feature, percent := range map[string]int{"enforcing": 15, "items": 4, "versions": 4, "merge": 2, "PolicySet": 5, "PlacementRule": 5, "downgrade": 10} {
		assert.GreaterOrEqual(t, seen[feature], seeds*percent/100, "too few seeds with: %s", feature)
	}
}

// trial is the import of one seed.
type trial struct {
	*hubModel
	t     *testing.T
	out   outcome
	notes []importer.Note
	// features are the kinds of case that the seed has put to the test.
	features map[string]bool
}

func importSeed(t *testing.T, seed uint64) *trial {
	r := &trial{hubModel: generate(seed), t: t, features: map[string]bool{}}
	text := strings.Join(r.documents, "")
	run := func() (manifests, values []byte, report string) {
		result, failure := importText(text)
		if failure != nil {
			result.Notes = append(result.Notes, importer.Note{Kind: importer.Failed, Message: failure.Error()})
		}
		manifests, err := result.Manifests()
		require.NoError(t, err)
		values, err = result.Values()
		require.NoError(t, err)
		r.notes = result.Notes
		return manifests, values, fmt.Sprintf("output:\n%s\nvalues:\n%s\nnotes:\n%s", manifests, values, notes(result))
	}
	manifests, values, report := run()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d, input:\n%s\n%s", seed, text, report)
		}
	})
	if seed%4 == 0 {
		_, _, again := run()
		require.Equal(t, report, again, "import is not deterministic")
	}
	r.out = r.apply(t, manifests, values)
	return r
}

// noted reports whether a note of the kind has all the texts.
func (r *trial) noted(kind importer.NoteKind, texts ...string) bool {
	return slices.ContainsFunc(r.notes, func(n importer.Note) bool {
		return n.Kind == kind && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(n.Message, text) })
	})
}

// source returns the Policy that a GitOpsPolicy is named after.
func (r *trial) source(p *outputPolicy) *policyModel {
	source := r.policy(hubKey{"Policy", p.Namespace, p.Name})
	require.NotNil(r.t, source, "GitOpsPolicy %s/%s is named after no Policy", p.Namespace, p.Name)
	return source
}

// members returns the Policies that a GitOpsPolicy is said to replace.
func (r *trial) members(p *outputPolicy) []*policyModel {
	return sliceutil.Filter(r.policies, func(member *policyModel) bool {
		return member == r.source(p) || r.noted(importer.Detail, subject("Policy", member.namespace, member.name), "part of GitOpsPolicy "+p.Namespace+"/"+p.Name)
	})
}

func (r *trial) checkPlacements() {
	for key, p := range r.placements {
		if key.kind == "Placement" && !slices.Equal(r.candidates(p.spec, r.boundSets[key.namespace]), r.candidates(p.spec, r.out.boundSets[key.namespace])) {
			r.t.Fatalf("the output's set bindings widen %v", key)
		}
	}
	for i, p := range r.out.policies {
		for _, other := range r.out.policies[:i] {
			shared := slices.ContainsFunc(p.clusters, func(c *clusterModel) bool { return slices.Contains(other.clusters, c) })
			if shared && r.placementsOf(r.source(p)) == r.placementsOf(r.source(other)) {
				r.t.Fatalf("%s and %s had equal placements, and now compete for a cluster", p.Name, other.Name)
			}
		}
		if p.enforces() && len(p.clusters) > 0 {
			r.saw("enforcing", true)
			r.saw("items", len(p.items) > 0)
			r.saw("versions", len(p.Spec.Operator.Versions) > 0)
			r.saw("merge", len(r.members(p)) > 1)
			for _, b := range r.bindingsOf(r.source(p)) {
				r.saw("PolicySet", b.subjects[0].kind == "PolicySet")
				r.saw("PlacementRule", b.placement.kind == "PlacementRule")
			}
		}
	}
}

func (r *trial) saw(feature string, present bool) {
	if present {
		r.features[feature] = true
	}
}

// checkOperator requires that the input enforced an install on the cluster that allowed all that the output's does.
func (r *trial) checkOperator(p *outputPolicy, c *clusterModel, effects []effect) {
	operator := &p.Spec.Operator
	if operator.ComplianceType == v1alpha1.MustNotHave || operator.PackageName() != gitopsPackage {
		r.t.Fatalf("%s removes the operator from any namespace, or installs another", p.Name)
	}
	namespace := operator.InstallNamespace()
	exists := slices.Contains(c.namespaces, namespace) || slices.ContainsFunc(effects, func(e effect) bool {
		return e.wanted() && e.kind == "Namespace" && e.name == namespace
	})
	var problems []string
	for _, install := range effects {
		if install.installs() && install.namespace == namespace && (exists || !install.selected) {
			problem := r.widening(p, install, effects)
			if problem == "" {
				return
			}
			problems = append(problems, problem)
		}
	}
	r.t.Fatalf("%s on %s: no install that the input enforced in %s allows as much: %q", p.Name, c.name, namespace, problems)
}

// widening says how a GitOpsPolicy allows more than an install did, together with the other templates for its Subscription.
func (r *trial) widening(p *outputPolicy, install effect, effects []effect) string {
	operator := &p.Spec.Operator
	if listed := install.versions(); len(listed) > 0 {
		unlisted := func(name string) bool {
			return !slices.Contains(listed, name) && name != install.text("spec.startingCSV")
		}
		if len(operator.Versions) == 0 || slices.ContainsFunc(operator.Versions, unlisted) || !r.noted(importer.Changed, "rebuilds") {
			return fmt.Sprintf("the input allowed only the versions %v", listed)
		}
	}
	approval := map[bool]string{true: "Automatic", false: "Manual"}[operator.UpgradeApproval == v1alpha1.UpgradeAutomatic]
	for _, field := range [][2]string{{"spec.channel", operator.Channel}, {"spec.startingCSV", operator.StartingCSV}, {"spec.installPlanApproval", approval}} {
		path, value := field[0], field[1]
		// Templates that disagree undo each other, so the input did each of the values.
		var values []string
		for _, e := range effects {
			if e.isOperator() && e.wanted() && e.namespace == install.namespace && e.name == install.name && e.text(path) != "" {
				values = append(values, e.text(path))
			}
		}
		switch {
		case value == "Manual":
			if install.kind == "Subscription" && !r.noted(importer.Changed, "upgradeApproval: None") && !r.noted(importer.NotConverted, "upgradeApproval is None") {
				return "no note says that a first install needs no approval"
			}
		case slices.Contains(values, value):
		case len(values) == 0 && (value == "" || value == "Automatic" && r.noted(importer.Changed, "no installPlanApproval")):
		default:
			return fmt.Sprintf("%s is %q, and the input enforced %q", path, value, values)
		}
	}
	return ""
}

func (e effect) creates(item objectModel) bool {
	return e.wanted() && e.kind == item.kind && e.namespace == item.namespace && e.name == item.name
}

// checkItems requires that the input enforced each field of each item. The agent replaces a list, as only mustonlyhave did.
func (r *trial) checkItems(p *outputPolicy, c *clusterModel, effects []effect) {
	for _, item := range p.items {
		sources := sliceutil.Filter(effects, func(e effect) bool { return e.creates(item) })
		if len(sources) == 0 {
			r.t.Fatalf("%s on %s: the input did not create %s %s/%s", p.Name, c.name, item.kind, item.namespace, item.name)
		}
		for path, value := range item.fields {
			_, isList := value.([]any)
			if !slices.ContainsFunc(sources, func(e effect) bool {
				return encoded(e.fields[path]) == encoded(value) && (!isList || e.compliance == "mustonlyhave")
			}) {
				r.t.Fatalf("%s on %s: the input did not set %s of %s %s to exactly %v", p.Name, c.name, path, item.kind, item.name, value)
			}
		}
	}
}

// checkExplained requires a note that says why, if the output does not enforce on a cluster what a Policy about GitOps did.
func (r *trial) checkExplained(e effect, c *clusterModel) {
	if !e.policy.has(func(o objectModel) bool { return o.installs() || o.kind == "ArgoCD" }) {
		return
	}
	about := subject("Policy", e.policy.namespace, e.policy.name)
	i := slices.IndexFunc(r.out.policies, func(p *outputPolicy) bool { return slices.Contains(r.members(p), e.policy) })
	if i < 0 {
		if !r.noted(importer.Failed, about) && !r.noted(importer.NotConverted, about) && (e.policy.has(objectModel.installs) || !r.noted(importer.Detail, about, "its package")) {
			r.t.Fatalf("no note says why %s is missing", e.policy.name)
		}
		return
	}
	p := r.out.policies[i]
	// onPlacement reports whether a note of the kind is about how one of the GitOpsPolicy's Policies is placed.
	onPlacement := func(kind importer.NoteKind) bool {
		return slices.ContainsFunc(r.members(p), func(member *policyModel) bool {
			return slices.ContainsFunc(r.bindingsOf(member), func(b bindingModel) bool {
				return r.noted(kind, subject(b.kind, member.namespace, b.name)) || r.noted(kind, subject(b.placement.kind, member.namespace, b.placement.name))
			})
		})
	}
	switch {
	case r.noted(importer.NotConverted, about+" "+e.kind), onPlacement(importer.NotConverted):
	case !p.enforces():
		r.saw("downgrade", true)
		onMember := slices.ContainsFunc(r.members(p), func(member *policyModel) bool {
			return r.noted(importer.Informs, subject("Policy", member.namespace, member.name))
		})
		if !onMember && !onPlacement(importer.Informs) && !r.noted(importer.Informs, p.Namespace+"/"+p.Name) {
			r.t.Fatalf("no note says why %s informs, where %s enforced %s %s on %s", p.Name, e.policy.name, e.kind, e.name, c.name)
		}
	case !slices.Contains(p.clusters, c):
		r.t.Fatalf("no note says why %s lacks %s, on which %s enforced: %+v", p.Name, c.name, e.policy.name, *c)
	case e.isOperator() || e.kind == "Namespace" && e.name == p.Spec.Operator.InstallNamespace():
	case !slices.ContainsFunc(p.items, e.creates):
		r.t.Fatalf("no note says why %s lacks %s %s of %s", p.Name, e.kind, e.name, e.policy.name)
	}
}

// subject is how a note begins that is about an object of the hub.
func subject(kind, namespace, name string) string { return kind + " " + namespace + "/" + name + ":" }
