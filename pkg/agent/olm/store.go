package olm

import (
	"encoding/json"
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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// A record is stored in two places. Many people may read a Namespace, so it gets only what cannot be
// secret. The whole Subscription goes on the namespace's OperatorGroup, which OLM's roles open to
// the same people as the Subscription itself.
const (
	// RecordLabel marks the namespaces that remember an operator, except for shared ones. The
	// annotation of the same name holds a record for each package.
	RecordLabel = v1alpha1.Group + "/operator"
	// CopyAnnotation holds a Subscription for each package on an OperatorGroup. It is also how the
	// record of a shared namespace is found.
	CopyAnnotation = v1alpha1.Group + "/subscriptions"
	// lostAnnotation lists the parts of a Subscription's config that could not be put back.
	lostAnnotation = v1alpha1.Group + "/lost-config"
)

func readRecords(namespace *corev1.Namespace) (map[string]record, error) {
	var records map[string]record
	var err error
	if namespace != nil && namespace.Annotations[RecordLabel] != "" {
		err = json.Unmarshal([]byte(namespace.Annotations[RecordLabel]), &records)
	}
	if records == nil {
		records = map[string]record{}
	}
	return records, err
}

// addCopies completes the records with the Subscriptions that the OperatorGroups hold. A copy that
// cannot be read counts as lost.
func (s *situation) addCopies() {
	for _, group := range s.Groups {
		var copies map[string]*recordedSubscription
		if json.Unmarshal([]byte(group.Annotations[CopyAnnotation]), &copies) != nil {
			continue
		}
		for pkg, whole := range copies {
			if r := s.records[pkg]; r.Subscription != nil && whole != nil && whole.Name == r.Subscription.Name && !r.private() {
				r.Subscription = whole
				s.records[pkg] = r
			}
		}
	}
}

// public returns the record without anything that may be secret.
func (r *record) public() record {
	public := *r
	if whole := r.Subscription; whole != nil {
		sub := *whole
		sub.Annotations = nil
		if found, ok := whole.Annotations[foundAnnotation]; ok {
			sub.Annotations = map[string]string{foundAnnotation: found}
		}
		var withheld []string
		sub.Spec.Config, withheld = publicConfig(whole.Spec.Config)
		sub.Withheld = slices.Concat(whole.Withheld, withheld)
		public.Subscription = &sub
	}
	return public
}

// private reports whether the record holds anything that may be secret.
func (r *record) private() bool { return encode(r) != encode(r.public()) }

// publicConfig returns the placement and the references of a config, and names what it leaves out.
func publicConfig(c *config) (public *config, withheld []string) {
	if c == nil {
		return nil, nil
	}
	public = &config{
		Selector: c.Selector, NodeSelector: c.NodeSelector, Tolerations: c.Tolerations, Affinity: c.Affinity, Resources: c.Resources, EnvFrom: c.EnvFrom,
	}
	for _, env := range c.Env {
		// Without this switch, the operator would create an instance that somebody has turned off.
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

// reportLostConfig names what a Subscription that was put back still lacks.
func (s *situation) reportLostConfig(sub *operatorsv1alpha1.Subscription) {
	_, present := publicConfig(sub.Spec.Config)
	for _, env := range orEmpty(sub.Spec.Config).Env {
		present = append(present, "env/"+env.Name)
	}
	lost := filter(strings.Fields(sub.Annotations[lostAnnotation]), func(part string) bool { return !slices.Contains(present, part) })
	if len(lost) == 0 {
		delete(sub.Annotations, lostAnnotation)
		return
	}
	s.report(operatorReady, action.Blocked, v1alpha1.ReasonConfigLost,
		"Subscription %s was deleted together with the OperatorGroup's copy of it, and is put back without %s of its config; set those again, or remove its annotation %s",
		name(sub), text.List(lost), lostAnnotation)
}

// withRecords returns a copy of a namespace that holds the public part of the records, or no trace of them.
func withRecords(namespace *corev1.Namespace, records map[string]record, labelled bool) *corev1.Namespace {
	namespace = namespace.DeepCopy()
	delete(namespace.Labels, RecordLabel)
	delete(namespace.Annotations, RecordLabel)
	if len(records) == 0 {
		return namespace
	}
	public := make(map[string]record, len(records))
	for pkg, r := range records {
		public[pkg] = r.public()
	}
	metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, RecordLabel, encode(public))
	if labelled {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, RecordLabel, "true")
	}
	return namespace
}

// writeCopies returns the writes that leave the copies on the first OperatorGroup, and on no other.
func (s *situation) writeCopies(records map[string]record) (actions []action.Action) {
	copies := map[string]*recordedSubscription{}
	for pkg, r := range records {
		if r.private() || s.shared() {
			copies[pkg] = r.Subscription
		}
	}
	for i, group := range s.Groups {
		want := group.DeepCopy()
		if delete(want.Annotations, CopyAnnotation); i == 0 && len(copies) > 0 {
			metav1.SetMetaDataAnnotation(&want.ObjectMeta, CopyAnnotation, encode(copies))
		}
		if !equality.Semantic.DeepEqual(group, want) {
			act := action.Patch(group, want, "update the copy of the Subscription on OperatorGroup %s", name(group)).AsBookkeeping()
			act.Unconditional = true
			actions = append(actions, act)
		}
	}
	return actions
}

// remember puts the writes of the record, and of its namespace, ahead of every other action.
func (s *situation) remember() {
	was := s.records[s.pkg]
	records := maps.Clone(s.records)
	if records[s.pkg] = s.record; s.shared() && encode(s.record) == encode(record{}) {
		delete(records, s.pkg)
	}

	actions := s.writeCopies(records)
	if s.Namespace == nil {
		namespace := monitored(withRecords(&corev1.Namespace{ObjectMeta: createdMeta("", s.Home)}, records, true))
		actions = append(actions, action.Create(namespace, "create namespace %s", s.Home))
	} else if want := monitored(withRecords(s.Namespace, records, !s.shared())); !equality.Semantic.DeepEqual(s.Namespace, want) {
		act := action.Patch(s.Namespace, want, "record the operator on namespace %s", s.Home).AsBookkeeping()
		// An informer that lags could otherwise make the agent forget an upgrade.
		act.Irreversible = s.record.release().Version.Compare(was.release().Version) < 0
		actions = append(actions, act)
	}
	later := s.out.Actions
	s.out.Actions = nil
	for _, act := range actions {
		s.do(operatorReady, act)
	}
	s.out.Actions = append(s.out.Actions, later...)
}

// forget drops the package's record, so that a later install is a first install.
func (s *situation) forget() {
	records := maps.Clone(s.records)
	delete(records, s.pkg)
	if len(records) < len(s.records) {
		want := withRecords(s.Namespace, records, !s.shared())
		s.do(operatorReady, action.Patch(s.Namespace, want, "forget the operator on namespace %s", s.Home).AsBookkeeping().AsIrreversible())
	}
	for _, act := range s.writeCopies(records) {
		s.do(operatorReady, act)
	}
}

// scrubNamespaces takes what may be secret out of the records that an earlier release wrote. That
// comes before all else, and is done in inform too.
func (s *situation) scrubNamespaces() {
	var actions []action.Action
	if exposed(s.Namespace) {
		createsGroup := func(a action.Action) bool {
			_, ok := a.Object.(*operatorsv1.OperatorGroup)
			return ok && a.Verb == action.VerbCreate
		}
		if s.spec.Enforced() && slices.ContainsFunc(s.out.Actions, createsGroup) {
			s.out.Actions = filter(s.out.Actions, createsGroup) // The values need somewhere to go first.
			return
		}
		actions = append(s.writeCopies(s.records), scrub(s.Namespace))
	}
	for _, namespace := range s.Recorded {
		if namespace.Name != s.Home && exposed(namespace) {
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
		actions = append(actions, s.out.Actions...)
	}
	s.out.Actions = actions
}

func exposed(namespace *corev1.Namespace) bool {
	records, err := readRecords(namespace)
	return err == nil && slices.ContainsFunc(slices.Collect(maps.Values(records)), func(r record) bool { return r.private() })
}

// scrub is for a namespace that is exposed, and whose records can therefore be read.
func scrub(namespace *corev1.Namespace) action.Action {
	records, _ := readRecords(namespace)
	want := withRecords(namespace, records, namespace.Labels[RecordLabel] != "")
	return action.Patch(namespace, want, "take the Subscription's values off namespace %s", namespace.Name).AsBookkeeping()
}
