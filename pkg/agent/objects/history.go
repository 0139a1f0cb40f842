package objects

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// history is what the concern remembers between passes: since when the current spec's items have been waiting, and
// which of them have existed. The condition's lastTransitionTime cannot time the wait, since the condition may have
// been false for weeks in inform mode.
type history struct {
	spec    specKey
	since   time.Time
	waiting bool
	// existed are the items whose objects have been seen.
	existed map[ID]bool
}

// specKey identifies a spec. It uses the revision if there is one, because a new permit changes the generation too.
type specKey struct {
	uid        types.UID
	revision   string
	generation int64
}

func specKeyOf(install *v1alpha1.GitOpsInstall) specKey {
	if install.Spec.Revision != "" {
		return specKey{uid: install.UID, revision: install.Spec.Revision}
	}
	return specKey{uid: install.UID, generation: install.Generation}
}

// reportedObjects returns the ObjectsReady condition if it is about the present spec.
func reportedObjects(install *v1alpha1.GitOpsInstall) *metav1.Condition {
	c := meta.FindStatusCondition(install.Status.Conditions, v1alpha1.ConditionObjectsReady)
	if c != nil && (c.ObservedGeneration == install.Generation || install.Spec.Revision != "" && install.Status.Revision == install.Spec.Revision) {
		return c
	}
	return nil
}

// waitingSince returns when the current wait began, or the time now if no item of this spec was waiting.
func (h *history) waitingSince(p *pass.State) time.Time {
	key := specKeyOf(p.Install)
	if h.waiting && h.spec == key {
		return h.since
	}
	restarted := h.spec.uid == ""
	h.spec, h.since, h.waiting = key, p.Now, false
	// If the status already reports that the wait timed out, a restart of the agent must not start it again.
	if c := reportedObjects(p.Install); restarted && c != nil && (c.Reason == v1alpha1.ReasonKindNotFound || c.Reason == v1alpha1.ReasonObjectStalled) {
		h.since = p.Now.Add(-p.Patience)
	}
	return h.since
}

// markExisted sets [Item.Existed]. A restarted agent has no history and uses the status instead: if ObjectsReady is
// true, every object existed.
func (h *history) markExisted(install *v1alpha1.GitOpsInstall, items []Item) {
	c := reportedObjects(install)
	all := h.existed == nil && c != nil && c.Status == metav1.ConditionTrue && !install.Spec.Operator.Unwanted()
	existed := make(map[ID]bool, len(items))
	for i := range items {
		item, id := &items[i], IDOf(items[i].Manifest)
		item.Existed = all || item.Live != nil || h.existed[id]
		existed[id] = item.Existed
	}
	h.existed = existed
}
