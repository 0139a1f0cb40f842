package olm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// generatedAnnotation is on the Subscriptions that OLM creates for dependencies.
const generatedAnnotation = "olm.generated-by"

func manual(sub *operatorsv1alpha1.Subscription) bool {
	return sub.Spec.InstallPlanApproval == operatorsv1alpha1.ApprovalManual
}

// keepSubscription creates the Subscription, or brings it in line. It is always Manual, so that
// only the agent or a person can upgrade the operator.
func (s *situation) keepSubscription() bool {
	base := s.sub
	if base == nil {
		base = s.newSubscription()
	}
	if s.wouldHoldNeighbours(base) {
		return stop
	}
	want := base.DeepCopy()
	s.noteAdoption(want)
	want.Spec.InstallPlanApproval = operatorsv1alpha1.ApprovalManual
	want.Spec.Channel = cmp.Or(s.op.Channel, want.Spec.Channel)
	if !s.chooseCatalog(want.Spec) {
		return stop
	}
	if s.offChannel = !s.checkChannel(base.Spec, want.Spec); s.offChannel {
		if base.Spec.CatalogSource == "" {
			return stop
		}
		want.Spec.Channel, want.Spec.CatalogSource, want.Spec.CatalogSourceNamespace = base.Spec.Channel, base.Spec.CatalogSource, base.Spec.CatalogSourceNamespace
	}
	s.following = want.Spec
	s.checkCeiling()
	if !s.applyConfig(want) && s.sub == nil && s.neverInstalled() {
		return stop // An operator that starts without its config may do what the config is there to prevent.
	}
	s.reportLostConfig(want)
	s.checkProxy(want.Spec.Config)
	if newest := s.newest(); newest == nil && !s.planRunning() {
		s.unstarted = !s.chooseStart(want)
	} else if newest != nil && s.sub == nil {
		want.Spec.StartingCSV = newest.CSV
	}

	switch {
	case s.sub == nil && s.unstarted:
		return stop
	case s.sub == nil:
		s.record.setSubscription(want)
		s.notes.Channel, _ = s.observeChannel(want.Spec)
		s.annotate(want)
		return s.do(operatorReady, action.Create(want, "create Subscription %s (%s)%s", name(want), s.changes(&operatorsv1alpha1.SubscriptionSpec{}, want.Spec), s.toReach()))
	case equality.Semantic.DeepEqual(s.sub, want):
		return carryOn
	}
	act := action.Patch(s.sub, want, "update Subscription %s (%s)%s", name(want), s.changes(s.sub.Spec, want.Spec), s.toReach())
	act.Bookkeeping = s.equivalent(want.Spec)
	act.Irreversible = s.mayDeleteDefaultInstance(s.sub.Spec.Config, want.Spec.Config)
	return s.do(operatorReady, act)
}

// toReach completes inform's account of a change to the Subscription.
func (s *situation) toReach() string {
	destination := s.destination().Version
	if newest := s.newest(); s.spec.Enforced() || destination.IsZero() || newest != nil && destination.Compare(newest.Version) == 0 {
		return ""
	}
	return ", and reach " + destination.String()
}

// newSubscription returns the Subscription that was deleted, or an empty one.
func (s *situation) newSubscription() *operatorsv1alpha1.Subscription {
	if was := s.record.Subscription; was != nil {
		sub := &operatorsv1alpha1.Subscription{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Home, Name: was.Name, Labels: maps.Clone(was.Labels), Annotations: maps.Clone(was.Annotations)},
			Spec:       was.Spec.DeepCopy(),
		}
		if len(was.Withheld) > 0 {
			metav1.SetMetaDataAnnotation(&sub.ObjectMeta, lostAnnotation, strings.Join(was.Withheld, " "))
		}
		return sub
	}
	sub := &operatorsv1alpha1.Subscription{ObjectMeta: createdMeta(s.Home, s.pkg), Spec: &operatorsv1alpha1.SubscriptionSpec{Package: s.pkg}}
	if slices.Contains(names(s.neighbours), name(sub)) {
		sub.Name += "-" + v1alpha1.AddOnName
	}
	return sub
}

// equivalent reports whether the Subscription already behaves as want would under the agent, which
// inform then accepts. An Automatic one does if the policy puts no limit on upgrades.
func (s *situation) equivalent(want *operatorsv1alpha1.SubscriptionSpec) bool {
	have := s.sub.Spec.DeepCopy()
	if !s.spec.Enforced() && s.takesEveryUpgrade() {
		have.InstallPlanApproval = operatorsv1alpha1.ApprovalManual
	}
	return equality.Semantic.DeepEqual(have, want)
}

// wouldHoldNeighbours refuses, without consent, to be the first Manual Subscription among Automatic
// ones. OLM would make every later plan of the namespace Manual.
func (s *situation) wouldHoldNeighbours(sub *operatorsv1alpha1.Subscription) bool {
	if manual(sub) || s.op.Acknowledges(v1alpha1.SharedNamespace) || slices.ContainsFunc(s.neighbours, manual) {
		return false
	}
	held := s.automaticNeighbours()
	if len(held) == 0 {
		return false
	}
	consequence := "the operator is not installed"
	if s.sub != nil {
		consequence = "Subscription " + name(s.sub) + " is left as it is, so upgradeApproval, versions, channel, source and config are not enforced"
	}
	s.report(operatorReady, action.Blocked, v1alpha1.ReasonSharedNamespace,
		"%s: a Manual Subscription would also hold the upgrades of %s whenever it holds its own; add SharedNamespace to operator.acknowledge to accept that",
		consequence, text.List(names(held)))
	return true
}

// automaticNeighbours returns the neighbours that OLM would upgrade by itself, other than the operator's dependencies.
func (s *situation) automaticNeighbours() []*operatorsv1alpha1.Subscription {
	var needed []string
	if newest := s.newest(); newest != nil {
		needed = dependencies(newest.bundle, s.otherBundles())
	}
	return filter(s.neighbours, func(n *operatorsv1alpha1.Subscription) bool {
		return !manual(n) && (n.Annotations[generatedAnnotation] == "" || !slices.Contains(needed, n.Status.InstalledCSV))
	})
}

// otherBundles returns the other operators that are installed in the home namespace.
func (s *situation) otherBundles() []bundle {
	var others []bundle
	for _, csv := range s.CSVs {
		if csv.Namespace == s.Home && !s.hasCSV(csv.Name) {
			others = append(others, bundleOf(csv))
		}
	}
	return others
}

func (s *situation) changes(from, to *operatorsv1alpha1.SubscriptionSpec) string {
	var list []string
	field := func(name, from, to string) {
		switch from {
		case to:
		case "":
			list = append(list, name+" "+to)
		default:
			list = append(list, fmt.Sprintf("%s %s to %s", name, from, cmp.Or(to, "none")))
		}
	}
	field("channel", from.Channel, to.Channel)
	field("source", from.CatalogSource, to.CatalogSource)
	field("sourceNamespace", from.CatalogSourceNamespace, to.CatalogSourceNamespace)
	field("startingCSV", from.StartingCSV, to.StartingCSV)
	field("installPlanApproval", string(from.InstallPlanApproval), string(to.InstallPlanApproval))
	if !equality.Semantic.DeepEqual(from.Config, to.Config) {
		list = append(list, "config"+s.configWarning(from.Config, to.Config))
	}
	return cmp.Or(strings.Join(list, ", "), "the agent's annotations")
}
