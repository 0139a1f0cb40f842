package olm_test

import (
	"testing"
	"time"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"

	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

func (s *scene) approveOnly(releases ...rel) {
	for _, r := range releases {
		s.spec.ApprovedVersions = append(s.spec.ApprovedVersions, r.version("-"))
	}
}

func (s *scene) freeze() { s.Window = window.State{Freeze: "year-end", Opens: s.Now.Add(time.Hour)} }

func TestOnlyAnApprovedVersionEndsAnUpgrade(t *testing.T) {
	const held = api.ReasonUpgradeHeld
	rebuilt, absent := rel{pkg: gitops, rank: 111}, rel{pkg: gitops, rank: 130}
	check(t, []example{
		{"the approved version", func(s *scene) { s.offer(v2); s.approveOnly(v2) }, "approve", ""},
		{"its rebuild", func(s *scene) { s.list(v1, rebuilt); s.offer(rebuilt); s.approveOnly(v2) }, "approve", ""},
		{"a hop to it", func(s *scene) { s.offer(v2); s.approveOnly(v3) }, "approve", ""},
		{"no hop to one that the catalog lacks", func(s *scene) { s.offer(v2); s.approveOnly(absent) }, "", held},
		{"no upgrade past it", func(s *scene) { s.offer(v3); s.approveOnly(v1) }, "", held},
		{"none above maxVersion", func(s *scene) { s.offer(v2); s.approveOnly(v3); s.op.MaxVersion = v2.base() }, "", held},
		{"a first install needs none", func(s *scene) { s.Subscriptions, s.CSVs = nil, nil; s.approveOnly(absent) }, "create Subscription", ""},
		{"nor does putting back what was deleted", func(s *scene) { s.wipe(); s.approveOnly(v3) }, "startingCSV gitops.v1.1.0", ""},
		{"a reinstall", func(s *scene) {
			s.op.AllowReinstall, s.CSVs[0].Status.Phase = true, ops.CSVPhaseFailed
			s.approveOnly(v2)
		}, "reinstall the operator at 1.1.1", ""},
	})
}

func TestInAFreeze(t *testing.T) {
	check(t, []example{
		{"an upgrade waits", func(s *scene) { s.offer(v2); s.freeze() }, "", api.ReasonFrozen},
		{"a removal waits", func(s *scene) { s.op.ComplianceType = api.MustNotHave; s.freeze() }, "", api.ReasonFrozen},
		{"a restart of the operator waits", func(s *scene) { s.op.Config = env("A", "b"); s.freeze() }, "", api.ReasonFrozen},
		{"a first install goes on", func(s *scene) { s.Subscriptions, s.CSVs = nil, nil; s.freeze() }, "create Subscription", ""},
		{"what was deleted is put back", func(s *scene) { s.wipe(); s.freeze() }, "startingCSV gitops.v1.1.0", ""},
	})
}

func TestMinVersionApprovesNothing(t *testing.T) {
	check(t, []example{
		{"below it", func(s *scene) { s.offer(v2); s.op.MinVersion, s.op.UpgradeApproval = v2.base(), api.UpgradeNone }, "", api.ReasonBelowMinVersion},
		{"at it", func(s *scene) { s.op.MinVersion, s.op.UpgradeApproval = v1.base(), api.UpgradeNone }, "", api.ReasonInstalled},
	})
}
