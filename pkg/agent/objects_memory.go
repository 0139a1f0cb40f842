package agent

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// waitClock remembers, for the present spec, how long items have been waiting, and which need not
// wait for a permit. The condition's own time would not do: it may have been false for weeks under inform.
type waitClock struct {
	spec   specKey
	since  time.Time
	goesOn bool
	// existed are the items whose objects have been seen.
	existed map[objects.ID]bool
}

// specKey tells one spec from the next. A new permit changes the generation, and not the revision.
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

func (w *waitClock) start(p *pass, patience time.Duration) time.Time {
	key := specKeyOf(p.install)
	if w.goesOn && w.spec == key {
		return w.since
	}
	restarted := w.spec.uid == ""
	w.spec, w.since, w.goesOn = key, p.now, false
	// A new agent does not grant new patience to a wait that has been reported.
	if c := reportedObjects(p.install); restarted && c != nil && (c.Reason == v1alpha1.ReasonKindNotFound || c.Reason == v1alpha1.ReasonObjectStalled) {
		w.since = p.now.Add(-patience)
	}
	return w.since
}

// recall marks the items whose objects have existed while they were listed, so that to create one is
// to put it back. A new agent goes by its status: every object existed if the condition is true.
func (w *waitClock) recall(install *v1alpha1.GitOpsInstall, items []objects.Item) {
	c := reportedObjects(install)
	all := w.existed == nil && c != nil && c.Status == metav1.ConditionTrue && !install.Spec.Operator.Unwanted()
	existed := make(map[objects.ID]bool, len(items))
	for i := range items {
		item, id := &items[i], objects.IDOf(items[i].Manifest)
		item.Existed = all || item.Live != nil || w.existed[id]
		existed[id] = item.Existed
	}
	w.existed = existed
}
