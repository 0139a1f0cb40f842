package nodeplacement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestTheAddonsNamespaceIsMovedOnlyBack(t *testing.T) {
	w := newWorld(t)
	w.place(zoneA)
	w.moveTo("a", zoneA)
	w.Addon, w.Service = argocd.AddonInstances{{ObjectMeta: metav1.ObjectMeta{Namespace: gitops, Name: "acm-openshift-gitops"}}}, nil
	w.place(zoneB)
	assert.Equal(t, action.Blocked, w.expect(v1alpha1.ReasonRivalOwner).Outcome)

	w.Settings.NodePlacement = nil
	w.settle()
	assert.NotContains(t, w.namespace.Annotations, "openshift.io/node-selector")
}
