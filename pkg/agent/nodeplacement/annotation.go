package nodeplacement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// Record is the key of the annotation, and of the label, on each object that the agent has changed for a
	// placement.
	Record = v1alpha1.Group + "/node-placement"

	namespaceKey record.Labelled[namespaceRecord] = Record

	// infraOnly is the only namespace selector that the newest operator manages itself.
	infraOnly = v1alpha1.InfraNodeLabel + "="
)

// namespaceRecord is the content of the [Record] annotation on a namespace.
type namespaceRecord struct {
	// Selector is present while the namespace has a selector that the agent wrote.
	Selector *selectorRecord `json:"selector,omitempty"`
	// Retired are the key=value pairs that the agent has removed from the selector, and that pods may still have.
	Retired []string `json:"retired,omitempty"`
	// Withdrawn are the tolerations that the agent has removed from an [operatorCR], and that pod templates may still
	// have.
	Withdrawn []corev1.Toleration `json:"withdrawnTolerations,omitempty"`
	// Since is when the latest move began. It also identifies the move.
	Since metav1.Time `json:"since"`
	// Done is true once that move has ended with every workload in place.
	Done bool `json:"done,omitempty"`
	// From and To are the placement IDs before and after that move.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// IsRepair is true if the move began because the previous placement had broken a workload.
	IsRepair bool `json:"mends,omitempty"`
}

// previousID returns the placement ID from before the latest move.
func (r namespaceRecord) previousID() string { return cmp.Or(r.From, noPlacementID) }

// selectorRecord describes a selector annotation that the agent wrote, so that it can be undone.
type selectorRecord struct {
	Key string `json:"key"`
	// Before is the value that was replaced, or nil if the annotation was absent. That differs from empty: the
	// cluster's default selector applies only if it is absent.
	Before  *string `json:"before,omitempty"`
	Applied string  `json:"applied"`
	// Releasing is true once the agent has begun to restore Before. If the annotation disappears after that, the
	// operator removed it in response to runOnInfra, so it is not treated as an admin's edit.
	Releasing bool `json:"releasing,omitempty"`
}

// restored returns the annotation's value after the agent's write is undone. A value that an admin has set since is
// kept.
func (c *selectorRecord) restored(namespace *corev1.Namespace) *string {
	current := annotation(namespace, c.Key)
	if ptr.Equal(current, &c.Applied) || (c.Releasing && current == nil) {
		return c.Before
	}
	return current
}

// target is the desired state of the selector annotation.
type target struct {
	key   string
	value *string
	// selector is what admission then adds to a pod, which may be the cluster's default. invalid is set if it cannot
	// be parsed.
	selector labels.Set
	invalid  error
	// fromPolicy is true if the policy sets the value, and false if the annotation is left to others.
	fromPolicy bool
}

func (m *mover) findTarget() target {
	recorded := m.stored.Selector
	t := target{key: fit.OpenShiftAnnotation, selector: m.selector()}
	if !m.OpenShift || annotation(m.Namespace, fit.AlphaAnnotation) != nil || (recorded != nil && recorded.Key == fit.AlphaAnnotation) {
		t.key = fit.AlphaAnnotation
	}
	if len(t.selector) > 0 {
		t.value, t.fromPolicy = new(t.selector.String()), true
		return t
	}
	released := m.withoutAgentSelector()
	t.value = annotation(released, t.key)
	t.selector, t.invalid = m.Selector(released.Annotations)
	return t
}

// withoutAgentSelector returns a copy of the namespace in which the agent's write of the selector is undone.
func (m *mover) withoutAgentSelector() *corev1.Namespace {
	after := m.Namespace.DeepCopy()
	if recorded := m.stored.Selector; recorded != nil {
		setAnnotation(after, recorded.Key, recorded.restored(m.Namespace))
	}
	return after
}

// selectorNeedsWrite reports whether the selector annotation, or the record of it, has to change. A selector that was
// already right before the agent came is not recorded.
func (m *mover) selectorNeedsWrite() bool {
	recorded := m.stored.Selector
	if recorded == nil {
		return !ptr.Equal(annotation(m.Namespace, m.target.key), m.target.value)
	}
	return !m.target.fromPolicy || recorded.Releasing || recorded.Key != m.target.key || recorded.Applied != *m.target.value ||
		!ptr.Equal(annotation(m.Namespace, recorded.Key), m.target.value)
}

// newMoveRecord returns the record of a move that starts now.
func (m *mover) newMoveRecord() namespaceRecord {
	retired := sets.New[string]()
	for _, pod := range m.Pods {
		retired.Insert(pairs(pod.Spec.NodeSelector)...)
	}
	retired = retired.Intersection(sets.New(m.stored.Retired...))
	if recorded := m.stored.Selector; recorded != nil {
		retired.Insert(strings.Split(recorded.Applied, ",")...)
	}
	retired.Delete(pairs(m.target.selector)...)
	withdrawn := m.stored.Withdrawn
	for _, c := range m.operatorCRs {
		withdrawn = slices.Concat(withdrawn, without(c.have.Tolerations, slices.Concat(c.want.Tolerations, withdrawn)))
	}
	next := namespaceRecord{
		Selector: m.stored.Selector, Retired: sets.List(retired), Withdrawn: withdrawn, Since: metav1.NewTime(m.Now.Truncate(time.Second)),
		From: m.stored.From, To: m.placementID(), IsRepair: m.isRepair(),
	}
	if next.To != m.stored.To {
		next.From = m.stored.To
	}
	return next
}

// newSelectorRecord returns the record for writing the policy's selector.
func (m *mover) newSelectorRecord() *selectorRecord {
	next := &selectorRecord{Key: m.target.key, Before: annotation(m.Namespace, m.target.key), Applied: *m.target.value}
	if recorded := m.stored.Selector; recorded != nil && recorded.Key == next.Key {
		next.Before = recorded.Before
	}
	return next
}

// recordMoveStart returns a write that records the start of a move, without changing the selector annotation yet.
func (m *mover) recordMoveStart() action.Action {
	next := m.newMoveRecord()
	switch recorded := m.stored.Selector; {
	case recorded == nil && m.target.fromPolicy:
		next.Selector = m.newSelectorRecord()
	case recorded != nil && !m.target.fromPolicy:
		next.Selector = &selectorRecord{Key: recorded.Key, Before: recorded.restored(m.Namespace), Applied: recorded.Applied, Releasing: true}
	}
	act := m.writeRecord(next, "start moving %s", m.describeMove())
	if m.target.fromPolicy {
		act.What += fmt.Sprintf(" (annotation %s)", m.target.key)
	}
	return act
}

// writeSelector returns a write that sets the selector annotation and records the start of the move.
func (m *mover) writeSelector() action.Action {
	next, after := m.newMoveRecord(), m.withoutAgentSelector()
	setAnnotation(after, m.target.key, m.target.value)
	next.Selector = nil
	if m.target.fromPolicy {
		next.Selector = m.newSelectorRecord()
	}
	namespaceKey.Write(after, next)
	switch value := m.target.value; {
	case ptr.Equal(annotation(m.Namespace, m.target.key), value):
		return action.Patch(m.Namespace, after, "start moving %s", m.describeMove())
	case value == nil:
		return action.Patch(m.Namespace, after, "remove annotation %s from namespace %s", m.target.key, after.Name)
	default:
		return action.Patch(m.Namespace, after, "set annotation %s of namespace %s to %q", m.target.key, after.Name, *value)
	}
}

// writeRecord returns a write that changes only the namespace's record.
func (m *mover) writeRecord(next namespaceRecord, what string, args ...any) action.Action {
	after := m.Namespace.DeepCopy()
	namespaceKey.Write(after, next)
	return action.Patch(m.Namespace, after, what, args...)
}

// hasRetiredSelector reports whether admission gave a pod a selector pair that the agent has since removed.
func (m *mover) hasRetiredSelector(pod *corev1.Pod, template labels.Set) bool {
	current := pairs(labels.Merge(template, m.target.selector))
	return slices.ContainsFunc(pairs(pod.Spec.NodeSelector), func(pair string) bool {
		return slices.Contains(m.stored.Retired, pair) && !slices.Contains(current, pair)
	})
}

func pairs(set labels.Set) []string {
	list := make([]string, 0, len(set))
	for key, value := range set {
		list = append(list, key+"="+value)
	}
	return list
}

func annotation(namespace *corev1.Namespace, key string) *string {
	if value, ok := namespace.Annotations[key]; ok {
		return &value
	}
	return nil
}

func setAnnotation(namespace *corev1.Namespace, key string, value *string) {
	if value == nil {
		delete(namespace.Annotations, key)
	} else {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, key, *value)
	}
}
