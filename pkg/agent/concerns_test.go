package agent

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestOnlyArgoCDItemsAreHeldDuringAMove(t *testing.T) {
	item := func(apiVersion, kind string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": "team", "name": "main"},
		}}
	}
	actions := []action.Action{
		action.Create(item("v1", "ConfigMap"), "create"),
		action.Create(item("argoproj.io/v1alpha1", "ArgoCD"), "create"),
		action.Delete(item("argoproj.io/v1beta1", "ArgoCD"), "prune"),
	}
	unread := action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "the webhook is down")
	failed := action.NewFinding(action.Failing, v1alpha1.ReasonObjectStalled, "another item is stuck")
	decide := func(moving bool) *objects.Decision {
		d := &objects.Decision{Actions: append([]action.Action{}, actions...), Findings: []action.Finding{unread, failed}}
		holdInstancesDuringMove(&pass.State{Operator: pass.Operator{Moving: moving}}, d)
		return d
	}
	assert.Equal(t, &objects.Decision{Actions: actions, Findings: []action.Finding{unread, failed}}, decide(false))

	d := decide(true)
	held := action.NewFinding(action.Progressing, v1alpha1.ReasonMovingOperator, "ArgoCD team/main is left as it is until the operator has moved")
	unread.Outcome = action.Progressing
	assert.Equal(t, actions[:1], d.Actions)
	assert.Equal(t, []action.Finding{unread, failed, held, held}, d.Findings)
}

func TestOnlyPuttingTheOperatorBackNeedsNoPermit(t *testing.T) {
	idle := func(context.Context, read.Reader, *pass.State) (action.Result, error) { return action.Result{}, nil }
	var reader read.Reader
	for _, puttingBack := range []bool{false, true} {
		p := &pass.State{Spec: &v1alpha1.GitOpsInstallSpec{}, BegunRevision: "old", Operator: pass.Operator{Moving: true, PuttingBack: puttingBack}}
		p.Spec.Permit = &v1alpha1.Permit{Revision: "new"}
		_, err := putBackWithoutPermit(idle)(t.Context(), reader, p)
		require.NoError(t, err)
		assert.Equal(t, puttingBack, p.HasBegun())

		_, err = needingPermit(idle)(t.Context(), reader, p)
		require.NoError(t, err)
		assert.False(t, p.HasBegun(), "the next concern waits")
	}
}
