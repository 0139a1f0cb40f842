package nodeplacement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	crKey record.Labelled[crRecord] = Record

	serviceKind  = "GitopsService"
	instanceKind = "ArgoCD"
)

// crRecord is the content of the [Record] annotation on an [operatorCR].
type crRecord struct {
	// Added are the tolerations that the agent added, as opposed to those that it found.
	Added      []corev1.Toleration `json:"addedTolerations,omitempty"`
	RunOnInfra *runOnInfraRecord   `json:"runOnInfra,omitempty"`
}

type runOnInfraRecord struct {
	Before  bool `json:"before"`
	Applied bool `json:"applied"`
}

// operatorCR is a custom resource whose node placement the operator copies into pod templates: the GitopsService, or
// an ArgoCD that the GitopsService does not own. Changing it restarts all those workloads at once.
type operatorCR struct {
	kind          string
	before, after action.Object
	// have and want are its current and desired placement. An ArgoCD has no runOnInfra.
	have, want foreign.GitopsServiceSpec
	// asked are the policy's tolerations, if they belong on this object.
	asked []corev1.Toleration
}

func (m *mover) findOperatorCRs() ([]operatorCR, error) {
	var crs []operatorCR
	hasService := m.Service != nil && m.Namespace.Name == v1alpha1.DefaultArgoCD
	if hasService {
		after := m.Service.DeepCopy()
		c := operatorCR{kind: serviceKind, before: m.Service, after: after, have: m.Service.Spec, asked: m.want.Tolerations}
		// The newest operator forces the namespace's selector to infraOnly while runOnInfra is true, and deletes
		// exactly that selector while it is false. Older operators accept either value.
		var runOnInfra *bool
		if m.target.fromPolicy {
			runOnInfra = new(*m.target.value == infraOnly)
		}
		if err := c.decide(runOnInfra); err != nil {
			return nil, err
		}
		after.Spec = c.want
		crs = append(crs, c)
	}
	for _, instance := range m.Instances {
		if hasService && instance.Name == v1alpha1.DefaultArgoCD {
			continue
		}
		after := instance.DeepCopy()
		c := operatorCR{kind: instanceKind, before: instance, after: after, have: foreign.GitopsServiceSpec{NodePlacement: instance.Spec.NodePlacement}}
		if slices.Contains(m.listed, instance.Name) {
			c.asked = m.want.Tolerations
		}
		if err := c.decide(nil); err != nil {
			return nil, err
		}
		after.Spec.NodePlacement = c.want.NodePlacement
		crs = append(crs, c)
	}
	return crs, nil
}

// decide computes the object's desired placement and its record. A nil runOnInfra means that the policy does not set
// it.
func (c *operatorCR) decide(runOnInfra *bool) error {
	stored, err := crKey.Read(c.kind, c.before)
	if err != nil {
		return err
	}
	theirs := without(c.have.Tolerations, stored.Added)
	next := crRecord{Added: without(c.asked, theirs)}
	c.want = c.have
	// Keep the order of the remaining tolerations, since reordering would restart the pods.
	kept := without(c.have.Tolerations, without(stored.Added, c.asked))
	c.want.Tolerations = slices.Concat(kept, without(c.asked, kept))

	switch recorded := stored.RunOnInfra; {
	case runOnInfra == nil:
		if recorded != nil && recorded.Applied == c.have.RunOnInfra {
			c.want.RunOnInfra = recorded.Before
		}
	case recorded != nil:
		c.want.RunOnInfra, next.RunOnInfra = *runOnInfra, &runOnInfraRecord{Before: recorded.Before, Applied: *runOnInfra}
	case *runOnInfra != c.have.RunOnInfra:
		c.want.RunOnInfra, next.RunOnInfra = *runOnInfra, &runOnInfraRecord{Before: c.have.RunOnInfra, Applied: *runOnInfra}
	}

	if len(next.Added) == 0 && next.RunOnInfra == nil {
		crKey.Remove(c.after)
	} else {
		crKey.Write(c.after, next)
	}
	return nil
}

func (c operatorCR) changes() bool           { return !equality.Semantic.DeepEqual(c.before, c.after) }
func (c operatorCR) restarts() bool          { return !equality.Semantic.DeepEqual(c.have, c.want) }
func (c operatorCR) changesRunOnInfra() bool { return c.have.RunOnInfra != c.want.RunOnInfra }

func (c operatorCR) action() action.Action {
	var changes []string
	if c.changesRunOnInfra() {
		changes = append(changes, fmt.Sprintf("set runOnInfra to %t", c.want.RunOnInfra))
	}
	if !equality.Semantic.DeepEqual(c.have.Tolerations, c.want.Tolerations) {
		changes = append(changes, "change the tolerations")
	}
	if len(changes) == 0 {
		return action.Patch(c.before, c.after, "update the record on %s %s", c.kind, c.before.GetName()).AsBookkeeping()
	}
	return action.Patch(c.before, c.after, "%s on %s %s", strings.Join(changes, " and "), c.kind, c.before.GetName()).AsIrreversible()
}

// appliesTo reports whether the operator copies this object's placement into a workload.
func (c operatorCR) appliesTo(w workload.Workload) bool {
	owner := metav1.GetControllerOfNoCopy(w)
	switch {
	case owner == nil:
		return false
	case strings.HasSuffix(w.GetName(), "-agent-principal") || strings.HasSuffix(w.GetName(), "-agent-agent"):
		// The operator gives argocd-agent's workloads no node placement.
		return false
	case c.kind == serviceKind:
		return owner.Kind == serviceKind || (owner.Kind == instanceKind && owner.Name == v1alpha1.DefaultArgoCD)
	}
	return owner.Kind == instanceKind && owner.Name == c.before.GetName()
}

// instance returns the name of the instance that this object places.
func (c operatorCR) instance() string {
	if c.kind == serviceKind {
		return v1alpha1.DefaultArgoCD
	}
	return c.before.GetName()
}

// instanceOf returns the name of the instance that a workload belongs to, or "".
func instanceOf(w workload.Workload) string {
	if owner := metav1.GetControllerOfNoCopy(w); owner != nil && owner.Kind == instanceKind {
		return owner.Name
	}
	return ""
}

// expectedPodSpec returns a workload's pod spec as it will be once the operator has applied the desired placement.
func (m *mover) expectedPodSpec(w workload.Workload) *corev1.PodSpec {
	spec := w.Template.Spec.DeepCopy()
	for _, c := range m.operatorCRs {
		if !c.appliesTo(w) {
			continue
		}
		kept := without(spec.Tolerations, without(slices.Concat(c.have.Tolerations, m.stored.Withdrawn), c.want.Tolerations))
		spec.Tolerations = slices.Concat(kept, without(c.asked, kept))
		if c.kind != serviceKind {
			continue
		}
		// Released operators put runOnInfra in the templates, and the newest in the namespace.
		switch _, selected := c.want.NodeSelector[v1alpha1.InfraNodeLabel]; {
		case selected:
		case !c.want.RunOnInfra:
			delete(spec.NodeSelector, v1alpha1.InfraNodeLabel)
		case c.changesRunOnInfra():
			spec.NodeSelector = labels.Merge(spec.NodeSelector, labels.Set{v1alpha1.InfraNodeLabel: ""})
		}
	}
	return spec
}

// templateOutdated reports whether the operator has yet to update a workload's pod template.
func (m *mover) templateOutdated(w workload.Workload) bool {
	return !equality.Semantic.DeepEqual(m.expectedPodSpec(w), &w.Template.Spec)
}

// without returns the tolerations of list that are not in others.
func without(list, others []corev1.Toleration) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(list), func(t corev1.Toleration) bool {
		return slices.ContainsFunc(others, func(other corev1.Toleration) bool {
			return t.MatchToleration(&other) && ptr.Equal(t.TolerationSeconds, other.TolerationSeconds)
		})
	})
}
