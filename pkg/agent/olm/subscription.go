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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// generatedAnnotation is on the Subscriptions that OLM creates for dependencies.
const generatedAnnotation = "olm.generated-by"

func isManual(sub *operatorsv1alpha1.Subscription) bool {
	return sub.Spec.InstallPlanApproval == operatorsv1alpha1.ApprovalManual
}

// ensureSubscription creates the Subscription, or brings it in line with the policy. It is always Manual, so that only
// the agent or a person can upgrade the operator.
func (s *decider) ensureSubscription() bool {
	base := s.sub
	if base == nil {
		base = s.newSubscriptionFrom(s.record.Subscription)
	}
	if s.wouldBlockNeighbours(base) {
		return stop
	}
	want := base.DeepCopy()
	s.recordAdoption(want)
	want.Spec.InstallPlanApproval = operatorsv1alpha1.ApprovalManual
	if !s.keepsChannel(base.Spec) {
		want.Spec.Channel = cmp.Or(s.op.Channel, want.Spec.Channel)
		if !s.chooseCatalog(want.Spec) {
			return stop
		}
	}
	if s.channelUnusable = !s.checkChannel(base.Spec, want.Spec); s.channelUnusable {
		if base.Spec.CatalogSource == "" {
			return stop
		}
		want.Spec.Channel, want.Spec.CatalogSource, want.Spec.CatalogSourceNamespace = base.Spec.Channel, base.Spec.CatalogSource, base.Spec.CatalogSourceNamespace
	}
	s.wantedSpec = want.Spec
	s.checkCeiling()
	keepsConfig := s.awaitsMovedCSV() && want.Annotations[lostAnnotation] == ""
	if !keepsConfig && !s.applyConfig(want) && s.sub == nil && s.neverInstalled() {
		return stop // Without its config, the operator could do what the config is meant to prevent.
	}
	s.reportLostConfig(want)
	s.checkProxy(want.Spec.Config)
	if newest := s.newest(); newest == nil && !s.planRunning() {
		s.nothingToInstall = !s.chooseStart(want)
	} else if newest != nil && s.sub == nil {
		want.Spec.StartingCSV = newest.CSV
	}

	switch {
	case s.sub == nil && s.nothingToInstall:
		return stop
	case s.sub == nil:
		s.record.setSubscription(want)
		s.notes.Channel, _ = s.observeChannel(want.Spec)
		s.setNotes(want)
		return s.do(operatorReady, action.Create(want, "create Subscription %s (%s)%s", name(want), s.describeChanges(&operatorsv1alpha1.SubscriptionSpec{}, want.Spec), s.informSuffix()))
	case equality.Semantic.DeepEqual(s.sub, want):
		return proceed
	}
	act := action.Patch(s.sub, want, "update Subscription %s (%s)%s", name(want), s.describeChanges(s.sub.Spec, want.Spec), s.informSuffix())
	act.Bookkeeping = s.subscriptionEquivalent(want.Spec)
	act.Irreversible = s.mayDeleteDefaultInstance(s.sub.Spec.Config, want.Spec.Config)
	return s.do(operatorReady, act)
}

// informSuffix returns ", and reach VERSION", to end inform mode's message about a change to the Subscription. It
// returns "" when enforcing, or if the version would not change.
func (s *decider) informSuffix() string {
	destination := s.destination().Version
	if newest := s.newest(); s.spec.Enforced() || destination.IsZero() || newest != nil && destination.Compare(newest.Version) == 0 {
		return ""
	}
	return ", and reach " + destination.String()
}

// newSubscriptionFrom returns the recorded Subscription if there is one, and otherwise an empty one.
func (s *decider) newSubscriptionFrom(was *recordedSubscription) *operatorsv1alpha1.Subscription {
	if was != nil {
		sub := &operatorsv1alpha1.Subscription{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.OperatorNamespace, Name: was.Name, Labels: maps.Clone(was.Labels), Annotations: maps.Clone(was.Annotations)},
			Spec:       was.Spec.DeepCopy(),
		}
		if len(was.Withheld) > 0 {
			metav1.SetMetaDataAnnotation(&sub.ObjectMeta, lostAnnotation, strings.Join(was.Withheld, " "))
		}
		return sub
	}
	sub := &operatorsv1alpha1.Subscription{ObjectMeta: createdMeta(s.OperatorNamespace, s.pkg), Spec: &operatorsv1alpha1.SubscriptionSpec{Package: s.pkg}}
	if slices.Contains(names(s.neighbours), name(sub)) {
		sub.Name += "-" + v1alpha1.AddOnName
	}
	return sub
}

// subscriptionEquivalent reports whether the Subscription already behaves as want would under the agent, so that
// inform mode has nothing to report. An Automatic Subscription does if the policy approves every upgrade at once.
func (s *decider) subscriptionEquivalent(want *operatorsv1alpha1.SubscriptionSpec) bool {
	have := s.sub.Spec.DeepCopy()
	if !s.spec.Enforced() && s.takesEveryUpgrade() {
		have.InstallPlanApproval = operatorsv1alpha1.ApprovalManual
	}
	return equality.Semantic.DeepEqual(have, want)
}

// wouldBlock returns the Automatic neighbours among which the Subscription would be the first Manual one, without
// consent. OLM would then make every later plan of the namespace Manual.
func (s *decider) wouldBlock(sub *operatorsv1alpha1.Subscription) []*operatorsv1alpha1.Subscription {
	if isManual(sub) || s.op.Acknowledges(v1alpha1.SharedNamespace) || slices.ContainsFunc(s.neighbours, isManual) {
		return nil
	}
	return s.automaticNeighbours()
}

// wouldBlockNeighbours reports whether the Subscription would block any neighbour, and asks for consent if so.
func (s *decider) wouldBlockNeighbours(sub *operatorsv1alpha1.Subscription) bool {
	blocked := s.wouldBlock(sub)
	if len(blocked) == 0 {
		return false
	}
	consequence := "the operator is not installed"
	if s.sub != nil {
		consequence = "Subscription " + name(s.sub) + " is left as it is, so upgradeApproval, versions, channel, source and config are not enforced"
	}
	s.report(operatorReady, action.Blocked, v1alpha1.ReasonSharedNamespace,
		"%s: a Manual Subscription would also block the upgrades of %s whenever its own upgrade waits; add SharedNamespace to operator.acknowledge to accept that%s",
		consequence, text.List(names(blocked)), s.moveHint())
	return true
}

// automaticNeighbours returns the neighbours that OLM would upgrade by itself, other than the operator's dependencies.
func (s *decider) automaticNeighbours() []*operatorsv1alpha1.Subscription {
	var needed []string
	if newest := s.newest(); newest != nil {
		needed = dependencies(newest.bundle, s.otherBundles())
	}
	return sliceutil.Filter(s.neighbours, func(n *operatorsv1alpha1.Subscription) bool {
		return !isManual(n) && (n.Annotations[generatedAnnotation] == "" || !slices.Contains(needed, n.Status.InstalledCSV))
	})
}

// otherBundles returns the other operators that are installed in the operator's namespace.
func (s *decider) otherBundles() []bundle {
	var others []bundle
	for _, csv := range s.CSVs {
		if csv.Namespace == s.OperatorNamespace && !s.hasCSV(csv.Name) {
			others = append(others, bundleOf(csv))
		}
	}
	return others
}

func (s *decider) describeChanges(from, to *operatorsv1alpha1.SubscriptionSpec) string {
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
