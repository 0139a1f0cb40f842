package olm

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// An install record is stored in two places. Many people may read a Namespace, so it gets only the values that cannot
// be secret. The whole Subscription goes on the namespace's OperatorGroup, which OLM's roles let the same people read
// as the Subscription itself.
const (
	// RecordLabel marks the namespaces that have an install record, except for shared ones. The annotation of the same
	// name has a record for each package.
	RecordLabel = v1alpha1.Group + "/operator"
	// CopyAnnotation, on an OperatorGroup, has a copy of the Subscription for each package. The agent also uses it to
	// find the record of a shared namespace.
	CopyAnnotation = v1alpha1.Group + "/subscriptions"
	// lostAnnotation lists the parts of a Subscription's config that could not be restored.
	lostAnnotation = v1alpha1.Group + "/lost-config"
)

const (
	recordsKey record.Annotation[map[string]installRecord]         = RecordLabel
	copiesKey  record.Annotation[map[string]*recordedSubscription] = CopyAnnotation
)

// readRecords returns a namespace's install records by package. The namespace may be nil; the map never is.
func readRecords(namespace *corev1.Namespace) (records map[string]installRecord, err error) {
	if namespace != nil && namespace.Annotations[RecordLabel] != "" {
		records, err = recordsKey.Read("namespace", namespace)
	}
	if records == nil {
		records = map[string]installRecord{}
	}
	return records, err
}

// addCopies replaces the partial Subscriptions in the records with the full copies from the OperatorGroups. A copy
// that cannot be read counts as lost.
func (s *decider) addCopies() {
	for _, group := range s.Groups {
		copies, _ := copiesKey.Lookup(group)
		for pkg, whole := range copies {
			if r := s.records[pkg]; r.Subscription != nil && whole != nil && whole.Name == r.Subscription.Name && !r.hasPrivateValues() {
				r.Subscription = whole
				s.records[pkg] = r
			}
		}
	}
}

// public returns the record without anything that may be secret.
func (r *installRecord) public() installRecord {
	public := *r
	if whole := r.Subscription; whole != nil {
		sub := *whole
		sub.Annotations = nil
		if found, ok := whole.Annotations[string(originalSpecAnnotation)]; ok {
			sub.Annotations = map[string]string{string(originalSpecAnnotation): found}
		}
		var withheld []string
		sub.Spec.Config, withheld = publicConfig(whole.Spec.Config)
		sub.Withheld = slices.Concat(whole.Withheld, withheld)
		public.Subscription = &sub
	}
	return public
}

// hasPrivateValues reports whether the record contains anything that may be secret.
func (r *installRecord) hasPrivateValues() bool { return encode(r) != encode(r.public()) }

// publicConfig returns the placement and the references of a config, and names what it leaves out.
func publicConfig(c *config) (public *config, withheld []string) {
	if c == nil {
		return nil, nil
	}
	public = &config{
		Selector: c.Selector, NodeSelector: c.NodeSelector, Tolerations: c.Tolerations, Affinity: c.Affinity, Resources: c.Resources, EnvFrom: c.EnvFrom,
	}
	for _, env := range c.Env {
		// A boolean DISABLE_DEFAULT_ARGOCD_INSTANCE is kept. If it were lost, the operator would create an instance
		// that somebody has turned off.
		if _, err := strconv.ParseBool(env.Value); env.Value == "" || env.Name == foreign.DisableDefaultInstanceEnv && err == nil {
			public.Env = append(public.Env, env)
		} else {
			withheld = append(withheld, "env/"+env.Name)
		}
	}
	for _, volume := range c.Volumes {
		withheld = append(withheld, "volumes/"+volume.Name)
	}
	for _, mount := range c.VolumeMounts {
		withheld = append(withheld, "volumeMounts/"+mount.Name)
	}
	if len(c.Annotations) > 0 {
		withheld = append(withheld, "annotations")
	}
	return public, withheld
}

// reportLostConfig reports the parts of the config that a restored Subscription still lacks.
func (s *decider) reportLostConfig(sub *operatorsv1alpha1.Subscription) {
	_, present := publicConfig(sub.Spec.Config)
	for _, env := range orEmpty(sub.Spec.Config).Env {
		present = append(present, "env/"+env.Name)
	}
	lost := sliceutil.Filter(strings.Fields(sub.Annotations[lostAnnotation]), func(part string) bool { return !slices.Contains(present, part) })
	if len(lost) == 0 {
		delete(sub.Annotations, lostAnnotation)
		return
	}
	s.report(operatorReady, action.Blocked, v1alpha1.ReasonConfigLost,
		"Subscription %s was deleted together with the OperatorGroup's copy of it, and is put back without %s of its config; set those again, or remove its annotation %s",
		name(sub), text.List(lost), lostAnnotation)
}

// withRecords returns a copy of a namespace with the public part of the records. With no records, it removes the
// annotation and the label.
func withRecords(namespace *corev1.Namespace, records map[string]installRecord, labelled bool) *corev1.Namespace {
	namespace = namespace.DeepCopy()
	delete(namespace.Labels, RecordLabel)
	recordsKey.Remove(namespace)
	if len(records) == 0 {
		return namespace
	}
	public := make(map[string]installRecord, len(records))
	for pkg, r := range records {
		public[pkg] = r.public()
		labelled = labelled || r.Move != nil // The label is how the agent finds a move.
	}
	recordsKey.Write(namespace, public)
	if labelled {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, RecordLabel, "true")
	}
	return namespace
}

// writeCopies returns the writes that store the Subscriptions' copies on the first OperatorGroup, and remove them from
// any other.
func (s *decider) writeCopies(records map[string]installRecord) (actions []action.Action) {
	copies := map[string]*recordedSubscription{}
	for pkg, r := range records {
		if r.hasPrivateValues() || s.sharedNamespace() {
			copies[pkg] = r.Subscription
		}
	}
	for i, group := range s.Groups {
		want := group.DeepCopy()
		if copiesKey.Remove(want); i == 0 && len(copies) > 0 {
			copiesKey.Write(want, copies)
		}
		if !equality.Semantic.DeepEqual(group, want) {
			act := action.Patch(group, want, "update the copy of the Subscription on OperatorGroup %s", name(group)).AsBookkeeping()
			act.Unconditional = true
			actions = append(actions, act)
		}
	}
	return actions
}

// saveRecord adds the writes that store s.record, creating the namespace if need be, ahead of every other action.
func (s *decider) saveRecord() {
	was := s.records[s.pkg]
	records := maps.Clone(s.records)
	if records[s.pkg] = s.record; s.sharedNamespace() && encode(s.record) == encode(installRecord{}) {
		delete(records, s.pkg)
	}

	actions := s.writeCopies(records)
	if s.Namespace == nil {
		namespace := withMonitoringLabel(withRecords(&corev1.Namespace{ObjectMeta: createdMeta("", s.OperatorNamespace)}, records, true))
		actions = append(actions, action.Create(namespace, "create namespace %s", s.OperatorNamespace))
	} else if want := withMonitoringLabel(withRecords(s.Namespace, records, !s.sharedNamespace())); !equality.Semantic.DeepEqual(s.Namespace, want) {
		act := action.Patch(s.Namespace, want, "record the operator on namespace %s", s.OperatorNamespace).AsBookkeeping()
		// Lowering the version is confirmed with live reads, or a stale cache could make the agent forget an upgrade.
		act.Irreversible = s.record.release().Version.Compare(was.release().Version) < 0
		actions = append(actions, act)
	}
	later := s.decision.Actions
	s.decision.Actions = nil
	for _, act := range actions {
		s.do(operatorReady, act)
	}
	s.decision.Actions = append(s.decision.Actions, later...)
}

// deleteRecord removes the package's record, so that a later install is a first install.
func (s *decider) deleteRecord() {
	records := maps.Clone(s.records)
	delete(records, s.pkg)
	// The copy goes first, since the record is what leads the agent to this namespace.
	for _, act := range s.writeCopies(records) {
		s.do(operatorReady, act)
	}
	if len(records) < len(s.records) {
		want := withRecords(s.Namespace, records, !s.sharedNamespace())
		s.do(operatorReady, action.Patch(s.Namespace, want, "forget the operator on namespace %s", s.OperatorNamespace).AsBookkeeping().AsIrreversible())
	}
}

// scrubNamespaces removes values that may be secret from the records that an earlier release of the agent wrote on
// namespaces. It takes precedence over all other actions, and is done in inform mode too.
func (s *decider) scrubNamespaces() {
	var actions []action.Action
	if hasPrivateRecord(s.Namespace) {
		createsGroup := func(a action.Action) bool {
			_, ok := a.Object.(*operatorsv1.OperatorGroup)
			return ok && a.Verb == action.VerbCreate
		}
		if s.spec.Enforced() && slices.ContainsFunc(s.decision.Actions, createsGroup) {
			s.decision.Actions = sliceutil.Filter(s.decision.Actions, createsGroup) // Create the OperatorGroup first, so that the values can be moved to it.
			return
		}
		actions = append(s.writeCopies(s.records), scrub(s.Namespace))
	}
	for _, namespace := range s.Recorded {
		if namespace.Name != s.OperatorNamespace && hasPrivateRecord(namespace) {
			actions = append(actions, scrub(namespace))
		}
	}
	if len(actions) == 0 {
		return
	}
	for i := range actions {
		actions[i].Condition, actions[i].Cleanup = operatorReady, true
	}
	if !s.spec.Enforced() {
		actions = append(actions, s.decision.Actions...)
	}
	s.decision.Actions = actions
}

func hasPrivateRecord(namespace *corev1.Namespace) bool {
	records, err := readRecords(namespace)
	return err == nil && slices.ContainsFunc(slices.Collect(maps.Values(records)), func(r installRecord) bool { return r.hasPrivateValues() })
}

// scrub returns the write that leaves only the public part of a namespace's records. The caller has checked that they
// can be read.
func scrub(namespace *corev1.Namespace) action.Action {
	records, _ := readRecords(namespace)
	want := withRecords(namespace, records, namespace.Labels[RecordLabel] != "")
	return action.Patch(namespace, want, "take the Subscription's values off namespace %s", namespace.Name).AsBookkeeping()
}
