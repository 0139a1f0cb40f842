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
	// Record is the annotation, and the label, of each object that remembers a placement.
	Record = v1alpha1.Group + "/node-placement"

	namespaceKey record.Key[namespaceRecord] = Record

	// infraOnly is the one selector that the newest operator takes for its own.
	infraOnly = v1alpha1.InfraNodeLabel + "="
)

// namespaceRecord is what a namespace remembers.
type namespaceRecord struct {
	// Claim is present while the agent has a selector to undo.
	Claim *claim `json:"selector,omitempty"`
	// Retired are the key=value pairs that the agent has withdrawn, and that pods may still carry.
	Retired []string `json:"retired,omitempty"`
	// Withdrawn are the tolerations that the agent has taken off a carrier, and that templates may still have.
	Withdrawn []corev1.Toleration `json:"withdrawnTolerations,omitempty"`
	// Since is when the latest move began, which also identifies it.
	Since metav1.Time `json:"since"`
	// Done is true once that move has ended with every workload in place.
	Done bool `json:"done,omitempty"`
	// From and To are the ids of the placements that it is between.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Mends is true if it began because From had broken a workload.
	Mends bool `json:"mends,omitempty"`
}

// origin returns the id of the placement before the latest move.
func (r namespaceRecord) origin() string { return cmp.Or(r.From, unplaced) }

// claim is the agent's hold on a selector annotation.
type claim struct {
	Key string `json:"key"`
	// Before is the value that was replaced. Nil is absent, which is not the same as empty: only
	// then does the cluster's default selector apply.
	Before  *string `json:"before,omitempty"`
	Applied string  `json:"applied"`
	// Releasing is true once the agent has begun to put Before back. From then on, an annotation
	// that disappears is the operator's answer to runOnInfra, and not an admin's edit.
	Releasing bool `json:"releasing,omitempty"`
}

// restored returns what the annotation should be once the claim is given up.
func (c *claim) restored(namespace *corev1.Namespace) *string {
	current := annotation(namespace, c.Key)
	if ptr.Equal(current, &c.Applied) || (c.Releasing && current == nil) {
		return c.Before
	}
	return current
}

// target is the selector annotation as it should be.
type target struct {
	key   string
	value *string
	// selector is what admission then gives a pod, which may be the cluster's default, unless it is invalid.
	selector labels.Set
	invalid  error
	// ours is true if the value is the policy's, and false if it is left to others.
	ours bool
}

func (m *mover) findTarget() target {
	held := m.memory.Claim
	t := target{key: fit.OpenShiftAnnotation, selector: m.selector()}
	if !m.OpenShift || annotation(m.Namespace, fit.AlphaAnnotation) != nil || (held != nil && held.Key == fit.AlphaAnnotation) {
		t.key = fit.AlphaAnnotation
	}
	if len(t.selector) > 0 {
		t.value, t.ours = new(t.selector.String()), true
		return t
	}
	released := m.released()
	t.value = annotation(released, t.key)
	t.selector, t.invalid = m.Selector(released.Annotations)
	return t
}

// released returns a copy of the namespace without the agent's selector.
func (m *mover) released() *corev1.Namespace {
	after := m.Namespace.DeepCopy()
	if held := m.memory.Claim; held != nil {
		setAnnotation(after, held.Key, held.restored(m.Namespace))
	}
	return after
}

// rewrites reports whether the annotation, or the claim on it, has to change. A selector that is
// already right, and was never the agent's, is left unclaimed.
func (m *mover) rewrites() bool {
	held := m.memory.Claim
	if held == nil {
		return !ptr.Equal(annotation(m.Namespace, m.target.key), m.target.value)
	}
	return !m.target.ours || held.Releasing || held.Key != m.target.key || held.Applied != *m.target.value ||
		!ptr.Equal(annotation(m.Namespace, held.Key), m.target.value)
}

// begin returns the record of a move that starts now.
func (m *mover) begin() namespaceRecord {
	retired := sets.New[string]()
	for _, pod := range m.Pods {
		retired.Insert(pairs(pod.Spec.NodeSelector)...)
	}
	retired = retired.Intersection(sets.New(m.memory.Retired...))
	if held := m.memory.Claim; held != nil {
		retired.Insert(strings.Split(held.Applied, ",")...)
	}
	retired.Delete(pairs(m.target.selector)...)
	withdrawn := m.memory.Withdrawn
	for _, c := range m.carriers {
		withdrawn = slices.Concat(withdrawn, without(c.have.Tolerations, slices.Concat(c.want.Tolerations, withdrawn)))
	}
	next := namespaceRecord{
		Claim: m.memory.Claim, Retired: sets.List(retired), Withdrawn: withdrawn, Since: metav1.NewTime(m.Now.Truncate(time.Second)),
		From: m.memory.From, To: m.id(), Mends: m.mends(),
	}
	if next.To != m.memory.To {
		next.From = m.memory.To
	}
	return next
}

// claimed returns the claim on the policy's selector.
func (m *mover) claimed() *claim {
	next := &claim{Key: m.target.key, Before: annotation(m.Namespace, m.target.key), Applied: *m.target.value}
	if held := m.memory.Claim; held != nil && held.Key == next.Key {
		next.Before = held.Before
	}
	return next
}

// announce returns the write that puts a move on record, and leaves the annotation for later.
func (m *mover) announce() action.Action {
	next := m.begin()
	switch held := m.memory.Claim; {
	case held == nil && m.target.ours:
		next.Claim = m.claimed()
	case held != nil && !m.target.ours:
		next.Claim = &claim{Key: held.Key, Before: held.restored(m.Namespace), Applied: held.Applied, Releasing: true}
	}
	act := m.remember(next, "start moving %s", m.journey())
	if m.target.ours {
		act.What += fmt.Sprintf(" (annotation %s)", m.target.key)
	}
	return act
}

// annotate returns the write that gives the namespace its selector, and puts the move on record.
func (m *mover) annotate() action.Action {
	next, after := m.begin(), m.released()
	setAnnotation(after, m.target.key, m.target.value)
	next.Claim = nil
	if m.target.ours {
		next.Claim = m.claimed()
	}
	namespaceKey.Write(after, next)
	switch value := m.target.value; {
	case ptr.Equal(annotation(m.Namespace, m.target.key), value):
		return action.Patch(m.Namespace, after, "start moving %s", m.journey())
	case value == nil:
		return action.Patch(m.Namespace, after, "remove annotation %s from namespace %s", m.target.key, after.Name)
	default:
		return action.Patch(m.Namespace, after, "set annotation %s of namespace %s to %q", m.target.key, after.Name, *value)
	}
}

// remember returns a write that changes only the namespace's record.
func (m *mover) remember(next namespaceRecord, what string, args ...any) action.Action {
	after := m.Namespace.DeepCopy()
	namespaceKey.Write(after, next)
	return action.Patch(m.Namespace, after, what, args...)
}

// carriesRetired reports whether admission gave a pod a pair that has since been withdrawn.
func (m *mover) carriesRetired(pod *corev1.Pod, template labels.Set) bool {
	current := pairs(labels.Merge(template, m.target.selector))
	return slices.ContainsFunc(pairs(pod.Spec.NodeSelector), func(pair string) bool {
		return slices.Contains(m.memory.Retired, pair) && !slices.Contains(current, pair)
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
