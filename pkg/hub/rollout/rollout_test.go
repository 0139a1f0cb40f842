package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

func TestDecideWithoutARollout(t *testing.T) {
	type spec = v1alpha1.GitOpsTargetSpec
	var (
		dev, prod = v1alpha1.PolicyReference{Namespace: "apps", Name: "dev"}, v1alpha1.PolicyReference{Namespace: "apps", Name: "prod"}
		r1, r2    = &v1alpha1.GitOpsInstallSpec{Revision: "1"}, &v1alpha1.GitOpsInstallSpec{Revision: "2"}
		invalid   = &v1alpha1.Hold{Reason: v1alpha1.ReasonInvalidSpec}
		waiting   = &v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForOCM}
		unbound   = &v1alpha1.Hold{Reason: v1alpha1.ReasonClusterSetNotBound}
		noPolicy  = &v1alpha1.Hold{Reason: v1alpha1.ReasonNoPolicy}
		given1    = &v1alpha1.GitOpsInstallSpec{Revision: "1", Policy: "apps/dev"}
		given2    = &v1alpha1.GitOpsInstallSpec{Revision: "2", Policy: "apps/dev"}
		running   = &spec{Policy: dev, Install: given1, AddOnUID: "now"}
		orphaned  = &spec{Policy: dev, Install: given1, AddOnUID: "before"}
	)
	for name, tt := range map[string]struct {
		policy  v1alpha1.PolicyReference
		current *spec
		wanted  resolve.Result
		// written is nil if nothing should be.
		written *spec
	}{
		"a new cluster":                   {dev, nil, resolve.Result{Install: r1}, running},
		"at rest":                         {dev, running, resolve.Result{Install: r1}, nil},
		"an earlier release's target":     {dev, &spec{Policy: dev, Install: r1, AddOnUID: "now"}, resolve.Result{Install: r1}, running},
		"an edit":                         {dev, running, resolve.Result{Install: r2}, &spec{Policy: dev, Install: given2, AddOnUID: "now"}},
		"a bad edit":                      {dev, running, resolve.Result{Hold: invalid}, &spec{Policy: dev, Install: given1, AddOnUID: "now", Hold: invalid}},
		"a bad first spec":                {dev, nil, resolve.Result{Hold: invalid}, &spec{Policy: dev, AddOnUID: "now", Hold: invalid}},
		"a hold that is lifted":           {dev, &spec{Policy: dev, Install: given1, AddOnUID: "now", Hold: invalid}, resolve.Result{Install: r1}, running},
		"a new add-on with no policy yet": {v1alpha1.PolicyReference{}, nil, resolve.Result{Hold: waiting}, nil},
		"a move to a bad policy":          {prod, running, resolve.Result{Hold: invalid}, &spec{Policy: prod, Install: given1, AddOnUID: "now", Hold: invalid}},
		"back, to the same bad policy":    {dev, orphaned, resolve.Result{Hold: invalid}, &spec{Policy: dev, Install: given1, AddOnUID: "now", Hold: invalid}},
		"back, to another bad policy":     {prod, orphaned, resolve.Result{Hold: invalid}, &spec{Policy: prod, AddOnUID: "now", Hold: invalid}},
		"back, no longer bound":           {dev, orphaned, resolve.Result{Hold: unbound}, &spec{Policy: dev, AddOnUID: "now", Hold: unbound}},
		"back, with no policy": {
			v1alpha1.PolicyReference{}, orphaned, resolve.Result{Hold: noPolicy},
			&spec{Policy: dev, Install: given1, AddOnUID: "before", Hold: noPolicy},
		},
	} {
		t.Run(name, func(t *testing.T) {
			member := rollout.Member{Cluster: "c1", AddOnUID: "now", Wanted: tt.wanted}
			if tt.current != nil {
				member.Target = &v1alpha1.GitOpsTarget{Spec: *tt.current}
			}
			decide := func() rollout.Decision {
				return rollout.Decide(&rollout.Input{Ref: tt.policy, Members: []rollout.Member{member}}).Decisions[0]
			}
			got := decide()
			assert.Equal(t, tt.written != nil, got.Write)
			if tt.written != nil {
				assert.Equal(t, *tt.written, got.Spec)
				member.Target = &v1alpha1.GitOpsTarget{Spec: got.Spec}
				assert.False(t, decide().Write, "a second pass writes nothing")
			}
		})
	}
}
