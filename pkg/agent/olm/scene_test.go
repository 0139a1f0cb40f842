package olm_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

var v1, v2, v3 = rel{pkg: gitops, rank: 100}, rel{pkg: gitops, rank: 110}, rel{pkg: gitops, rank: 120}

// scene starts as a healthy install of v1 under an enforcing, Automatic policy.
type scene struct {
	olm.Snapshot
	spec v1alpha1.GitOpsInstallSpec
	op   *v1alpha1.OperatorSpec
	sub  *ops.Subscription
	form planForm
}

func newScene(form planForm) *scene {
	s := &scene{form: form, sub: newSubscription(gitops, "latest", ops.ApprovalManual, epoch)}
	s.op, s.spec.RemediationAction, s.spec.Operator.UpgradeApproval = &s.spec.Operator, v1alpha1.Enforce, v1alpha1.UpgradeAutomatic
	s.Snapshot = olm.Snapshot{
		Now: epoch.Add(time.Hour), Patience: patience, OperatorNamespace: home, Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}},
		Subscriptions: []*ops.Subscription{s.sub}, Groups: []*operatorsv1.OperatorGroup{newGroup(epoch)}, Catalogs: []*ops.CatalogSource{newCatalog(redhat, epoch)},
	}
	s.Window.Open = true
	s.run(v1)
	s.list(v1, v2, v3) // The first round adopts the Subscription.
	s.list(v1, v2, v3)
	return s
}

// list gives the latest channel its entries, and has the agent take note of them.
func (s *scene) list(entries ...rel) {
	s.Index = olm.Index{Available: true, Packages: []*olm.Package{newPackage(redhat, map[string][]rel{"latest": entries})}}
	namespace, now := s.Namespace, s.Now
	s.Now = epoch
	s.keepBooks()
	s.Namespace, s.Now = namespace, now
}

func (s *scene) run(r rel) {
	s.CSVs = []*ops.ClusterServiceVersion{newCSV(r, ops.CSVPhaseSucceeded, epoch)}
	s.sub.Status = ops.SubscriptionStatus{InstalledCSV: r.csv(), CurrentCSV: r.csv(), State: ops.SubscriptionStateAtLatest}
}

func (s *scene) offer(r rel, others ...change) *ops.InstallPlan {
	ours := change{rel: r, replaces: s.sub.Status.InstalledCSV, source: redhat}
	p := newPlan("install", 1, s.form, append(others, ours), s.Subscriptions, epoch.Add(time.Minute))
	s.Plans = append(s.Plans, p)
	s.sub.Status.CurrentCSV, s.sub.Status.State = r.csv(), ops.SubscriptionStateUpgradePending
	s.sub.Status.InstallPlanRef = &corev1.ObjectReference{Name: p.Name}
	setCondition(&s.sub.Status, ops.SubscriptionInstallPlanPending, "")
	return p
}

// ask lets the agent create its request, and returns it.
func (s *scene) ask() *ops.Subscription {
	for _, act := range olm.Decide(&s.spec, &s.Snapshot).Actions {
		if request, ok := act.Object.(*ops.Subscription); ok && act.Verb == action.VerbCreate {
			request.CreationTimestamp = metav1.NewTime(s.Now)
			s.Subscriptions = append(s.Subscriptions, request)
			return request
		}
	}
	return nil
}

// addNeighbour adds a Subscription whose CSV has been deleted.
func (s *scene) addNeighbour(approval ops.Approval) change {
	r, sub := otherReleases[0], newSubscription(neighbour, "latest", approval, epoch)
	sub.Status = ops.SubscriptionStatus{InstalledCSV: r.csv(), CurrentCSV: r.csv(), State: ops.SubscriptionStateUpgradePending}
	s.Subscriptions = append(s.Subscriptions, sub)
	return change{rel: r, source: redhat}
}

// keepBooks makes the bookkeeping writes of one decision, and no other.
func (s *scene) keepBooks() {
	for _, act := range olm.Decide(&s.spec, &s.Snapshot).Actions {
		if namespace, ok := act.Object.(*corev1.Namespace); ok && act.Bookkeeping {
			s.Namespace = namespace
		} else if sub, ok := act.Object.(*ops.Subscription); ok && act.Bookkeeping && act.Verb == action.VerbPatch {
			*s.sub = *sub
		}
	}
}

// wipe deletes the operator, once the agent has recorded it.
func (s *scene) wipe() {
	s.keepBooks()
	s.Subscriptions, s.CSVs, s.Plans = nil, nil, nil
}

// outline returns a decision's actions other than bookkeeping, and its reasons.
func outline(d olm.Decision) (does, reasons []string) {
	for _, act := range d.Actions {
		if !act.Bookkeeping {
			does = append(does, strings.ReplaceAll(act.What, gitops, "gitops"))
		}
	}
	for finding := range maps.Values(d.Findings) {
		reasons = append(reasons, finding.Reason)
	}
	slices.Sort(reasons)
	return does, reasons
}

// example expects one action that contains does, or none, and a reason among those reported.
type example struct {
	name         string
	arrange      func(*scene)
	does, reason string
}

// check tries each example with every form of plan, both whole and trimmed.
func check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			for form := range planForms {
				s := newScene(form)
				e.arrange(s)
				whole := olm.Decide(&s.spec, &s.Snapshot)
				does, reasons := outline(whole)
				if e.does == "" {
					assert.Empty(t, does, "form %d", form)
				} else if assert.Len(t, does, 1, "form %d: %v", form, whole.Findings) {
					assert.Contains(t, does[0], e.does, "form %d", form)
				}
				if e.reason != "" {
					assert.Contains(t, reasons, e.reason, "form %d", form)
				}

				for _, csv := range s.CSVs {
					olm.TrimCSV(csv)
				}
				for _, p := range s.Plans {
					olm.TrimPlan(p)
				}
				trimmed := olm.Decide(&s.spec, &s.Snapshot)
				trimmedDoes, _ := outline(trimmed)
				assert.Equal(t, []any{does, whole.Findings, whole.Summary}, []any{trimmedDoes, trimmed.Findings, trimmed.Summary}, "form %d, trimmed", form)
			}
		})
	}
}

// settle makes every write that the agent would, until it asks for no more, and returns the last decision.
func (s *scene) settle(t *testing.T) olm.Decision {
	t.Helper()
	for range 10 {
		decision := olm.Decide(&s.spec, &s.Snapshot)
		made := slices.DeleteFunc(slices.Clone(decision.Actions), func(a action.Action) bool { return !s.spec.Enforced() && !a.Cleanup })
		if len(made) == 0 {
			return decision
		}
		for _, act := range made {
			s.write(act)
		}
	}
	require.FailNow(t, "the agent does not settle")
	return olm.Decision{}
}

func (s *scene) write(act action.Action) {
	switch object := act.Object.(type) {
	case *corev1.Namespace:
		if object.Name == s.OperatorNamespace {
			s.Namespace = object
		}
		s.Recorded = rewritten(s.Recorded, act.Verb, object)
	case *operatorsv1.OperatorGroup:
		s.Groups = rewritten(s.Groups, act.Verb, object)
	case *ops.InstallPlan:
		s.Plans = rewritten(s.Plans, act.Verb, object)
	case *ops.Subscription:
		if s.Subscriptions = rewritten(s.Subscriptions, act.Verb, object); !IsRequest(object) {
			s.sub = object
		}
	}
}

func rewritten[T action.Object](list []T, verb action.Verb, object T) []T {
	list = slices.DeleteFunc(slices.Clone(list), func(old T) bool { return old.GetName() == object.GetName() })
	if verb == action.VerbDelete {
		return list
	}
	return append(list, object)
}

// ready returns the finding of OperatorReady once the agent has settled.
func (s *scene) ready(t *testing.T) action.Finding {
	t.Helper()
	return s.settle(t).Findings[v1alpha1.ConditionOperatorReady]
}

// newCalmScene is a scene with no upgrade to make.
func newCalmScene() *scene {
	s := newScene(inline)
	s.list(v1)
	return s
}

// newUntouchedScene is a calm scene whose Automatic Subscription the agent has never written to.
func newUntouchedScene() *scene {
	s := newCalmScene()
	s.sub.Annotations, s.sub.Spec.InstallPlanApproval = nil, ops.ApprovalAutomatic
	return s
}

func env(pairs ...string) *ops.SubscriptionConfig {
	c := &ops.SubscriptionConfig{}
	for pair := range slices.Chunk(pairs, 2) {
		c.Env = append(c.Env, corev1.EnvVar{Name: pair[0], Value: pair[1]})
	}
	return c
}
