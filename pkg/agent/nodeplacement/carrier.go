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
	carrierKey record.Key[carrierRecord] = Record

	serviceKind  = "GitopsService"
	instanceKind = "ArgoCD"
)

// carrierRecord is what a carrier remembers.
type carrierRecord struct {
	// Added are the tolerations that the agent added, as opposed to those that it found.
	Added      []corev1.Toleration `json:"addedTolerations,omitempty"`
	RunOnInfra *switchRecord       `json:"runOnInfra,omitempty"`
}

type switchRecord struct {
	Before  bool `json:"before"`
	Applied bool `json:"applied"`
}

// carrier is an object whose settings the operator copies into pod templates: the GitopsService, or
// an ArgoCD that it does not own. Changing them restarts all those workloads at once.
type carrier struct {
	kind          string
	before, after action.Object
	// have and want are its settings. An ArgoCD has no runOnInfra.
	have, want foreign.GitopsServiceSpec
	// asked are the policy's tolerations, if they go through this carrier.
	asked []corev1.Toleration
}

func (m *mover) findCarriers() ([]carrier, error) {
	var carriers []carrier
	hasService := m.Service != nil && m.Namespace.Name == v1alpha1.DefaultArgoCD
	if hasService {
		after := m.Service.DeepCopy()
		c := carrier{kind: serviceKind, before: m.Service, after: after, have: m.Service.Spec, asked: m.want.Tolerations}
		// The newest operator forces the selector to infraOnly while runOnInfra is true, and deletes
		// exactly that selector while it is false. Older ones are content with either.
		var runOnInfra *bool
		if m.target.ours {
			runOnInfra = new(*m.target.value == infraOnly)
		}
		if err := c.decide(runOnInfra); err != nil {
			return nil, err
		}
		after.Spec = c.want
		carriers = append(carriers, c)
	}
	for _, instance := range m.Instances {
		if hasService && instance.Name == v1alpha1.DefaultArgoCD {
			continue
		}
		after := instance.DeepCopy()
		c := carrier{kind: instanceKind, before: instance, after: after, have: foreign.GitopsServiceSpec{NodePlacement: instance.Spec.NodePlacement}}
		if instance.Name == m.ArgoCD.InstanceName() {
			c.asked = m.want.Tolerations
		}
		if err := c.decide(nil); err != nil {
			return nil, err
		}
		after.Spec.NodePlacement = c.want.NodePlacement
		carriers = append(carriers, c)
	}
	return carriers, nil
}

// decide works out the carrier's settings and its record. A nil runOnInfra is left to others.
func (c *carrier) decide(runOnInfra *bool) error {
	memory, err := carrierKey.Read(c.kind, c.before)
	if err != nil {
		return err
	}
	theirs := without(c.have.Tolerations, memory.Added)
	next := carrierRecord{Added: without(c.asked, theirs)}
	c.want = c.have
	// What stays keeps its order, since any difference would restart the pods.
	kept := without(c.have.Tolerations, without(memory.Added, c.asked))
	c.want.Tolerations = slices.Concat(kept, without(c.asked, kept))

	switch held := memory.RunOnInfra; {
	case runOnInfra == nil:
		if held != nil && held.Applied == c.have.RunOnInfra {
			c.want.RunOnInfra = held.Before
		}
	case held != nil:
		c.want.RunOnInfra, next.RunOnInfra = *runOnInfra, &switchRecord{Before: held.Before, Applied: *runOnInfra}
	case *runOnInfra != c.have.RunOnInfra:
		c.want.RunOnInfra, next.RunOnInfra = *runOnInfra, &switchRecord{Before: c.have.RunOnInfra, Applied: *runOnInfra}
	}

	if len(next.Added) == 0 && next.RunOnInfra == nil {
		carrierKey.Remove(c.after)
	} else {
		carrierKey.Write(c.after, next)
	}
	return nil
}

func (c carrier) changes() bool    { return !equality.Semantic.DeepEqual(c.before, c.after) }
func (c carrier) restarts() bool   { return !equality.Semantic.DeepEqual(c.have, c.want) }
func (c carrier) flipsInfra() bool { return c.have.RunOnInfra != c.want.RunOnInfra }

func (c carrier) action() action.Action {
	var changes []string
	if c.flipsInfra() {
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

// governs reports whether the operator copies the carrier's settings into a workload.
func (c carrier) governs(w workload.Workload) bool {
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

// foresee returns a workload's pod spec as it will be once the operator has caught up.
func (m *mover) foresee(w workload.Workload) *corev1.PodSpec {
	spec := w.Template.Spec.DeepCopy()
	for _, c := range m.carriers {
		if !c.governs(w) {
			continue
		}
		kept := without(spec.Tolerations, without(slices.Concat(c.have.Tolerations, m.memory.Withdrawn), c.want.Tolerations))
		spec.Tolerations = slices.Concat(kept, without(c.asked, kept))
		if c.kind != serviceKind {
			continue
		}
		// Released operators put runOnInfra in the templates, and the newest in the namespace.
		switch _, selected := c.want.NodeSelector[v1alpha1.InfraNodeLabel]; {
		case selected:
		case !c.want.RunOnInfra:
			delete(spec.NodeSelector, v1alpha1.InfraNodeLabel)
		case c.flipsInfra():
			spec.NodeSelector = labels.Merge(spec.NodeSelector, labels.Set{v1alpha1.InfraNodeLabel: ""})
		}
	}
	return spec
}

// stale reports whether the operator has yet to update a workload's template.
func (m *mover) stale(w workload.Workload) bool {
	return !equality.Semantic.DeepEqual(m.foresee(w), &w.Template.Spec)
}

// without returns the tolerations of list that are not in others.
func without(list, others []corev1.Toleration) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(list), func(t corev1.Toleration) bool {
		return slices.ContainsFunc(others, func(other corev1.Toleration) bool {
			return t.MatchToleration(&other) && ptr.Equal(t.TolerationSeconds, other.TolerationSeconds)
		})
	})
}
