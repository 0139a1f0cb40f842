package olm_test

import (
	"testing"
	"time"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// empty leaves a cluster that has never had the operator.
func (s *scene) empty() { s.Namespace, s.Groups, s.Subscriptions, s.CSVs = nil, nil, nil, nil }

func (s *scene) withdrawPermit() { s.Window = window.State{NoPermit: true} }

func (s *scene) prove(releases ...rel) {
	s.spec.Permit = &api.Permit{}
	for _, r := range releases {
		s.spec.Permit.Versions = append(s.spec.Permit.Versions, r.version("-"))
	}
}

func TestWithoutAPermit(t *testing.T) {
	const waits = api.ReasonWaitingForAdmission
	check(t, []example{
		{"nothing is created for a first install", func(s *scene) { s.empty(); s.withdrawPermit() }, "", waits},
		{"a first plan is not approved", func(s *scene) {
			s.CSVs, s.sub.Status.InstalledCSV = nil, ""
			s.offer(v3)
			s.withdrawPermit()
		}, "", waits},
		{"an upgrade is not approved", func(s *scene) { s.offer(v2); s.withdrawPermit() }, "", waits},
		{"nothing is removed", func(s *scene) { s.op.ComplianceType = api.MustNotHave; s.withdrawPermit() }, "", waits},
		{"what was deleted is put back", func(s *scene) { s.wipe(); s.withdrawPermit() }, "startingCSV gitops.v1.1.0", ""},
		{"inform still says what enforce would do", func(s *scene) {
			s.Subscriptions, s.CSVs, s.spec.RemediationAction = nil, nil, api.Inform
			s.withdrawPermit()
		}, "create Subscription", ""},
	})
}

func TestOnlyAProvenVersionIsADestination(t *testing.T) {
	const unproven = api.ReasonVersionNotProven
	first := func(s *scene) { s.Subscriptions, s.CSVs = nil, nil }
	rebuilt, absent := rel{pkg: gitops, rank: 111}, rel{pkg: gitops, rank: 130}
	check(t, []example{
		{"a first install takes the highest", func(s *scene) { first(s); s.prove(v1, v2) }, "startingCSV gitops.v1.1.1", ""},
		{"that the policy allows", func(s *scene) { first(s); s.prove(v1, v2); s.op.MaxVersion = v1.base() }, "startingCSV gitops.v1.1.0", ""},
		{"or none", func(s *scene) { first(s); s.prove(absent) }, "", unproven},
		{"a rebuild is another release", func(s *scene) { s.list(v1, rebuilt); first(s); s.prove(v2) }, "", unproven},
		{"a startingCSV may be a hop", func(s *scene) { first(s); s.prove(v2); s.op.StartingCSV = v1.csv() }, "startingCSV gitops.v1.1.0", ""},
		{"but not the end", func(s *scene) {
			first(s)
			s.prove(v2)
			s.op.StartingCSV, s.op.UpgradeApproval = v1.csv(), api.UpgradeNone
		}, "", unproven},
		{"an upgrade to a proven version", func(s *scene) { s.offer(v2); s.prove(v2) }, "approve", ""},
		{"a hop to one", func(s *scene) { s.offer(v2); s.prove(v3) }, "approve", ""},
		{"no hop to one that the catalog lacks", func(s *scene) { s.offer(v2); s.prove(absent) }, "", unproven},
		{"no upgrade past it", func(s *scene) { s.offer(v3); s.prove(v1) }, "", unproven},
		{"an installed version need not be proven", func(s *scene) { s.run(v3); s.prove(v1) }, "", api.ReasonInstalled},
		{"nor one that is put back", func(s *scene) { s.wipe(); s.prove(v3) }, "startingCSV gitops.v1.1.0", ""},
		{"a reinstall", func(s *scene) {
			s.op.AllowReinstall, s.CSVs[0].Status.Phase = true, ops.CSVPhaseFailed
			s.prove(v2)
		}, "reinstall the operator at 1.1.1", ""},
	})
}

func TestACatalogThatLagsBehindThePermitIsNotStalled(t *testing.T) {
	s := newScene(inline)
	s.empty()
	s.prove(rel{pkg: gitops, rank: 130})
	finding := olm.Decide(&s.spec, &s.Snapshot).Findings[api.ConditionOperatorReady]
	assert.Equal(t, action.Progressing, finding.Outcome)
	assert.Contains(t, finding.Message, "has proven only 1.1.3")
}

func TestARenewedPermitKeepsTheRequest(t *testing.T) {
	s := newScene(inline)
	s.offer(v3)
	s.prove(v2)
	require.NotNil(t, s.ask())
	s.spec.Permit.Until = new(metav1.NewTime(s.Now.Add(time.Hour)))
	for _, act := range olm.Decide(&s.spec, &s.Snapshot).Actions {
		assert.NotEqual(t, action.VerbDelete, act.Verb, act.What)
	}
}
