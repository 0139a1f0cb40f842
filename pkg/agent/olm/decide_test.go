package olm_test

import (
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestApproval(t *testing.T) {
	dependency := change{rel: rel{pkg: library, rank: 100}, source: redhat, generated: true}
	check(t, []example{
		{"an allowed upgrade", func(s *scene) { s.offer(v2) }, "approve", ""},
		{"None", func(s *scene) { s.offer(v2); s.op.UpgradeApproval = api.UpgradeNone }, "", api.ReasonUpgradeHeld},
		{"the rollout's hold", func(s *scene) { s.offer(v2); s.spec.Hold = api.HoldUpgrades }, "", api.ReasonUpgradeHeld},
		{"a first install under that hold", func(s *scene) { s.Subscriptions, s.CSVs, s.spec.Hold = nil, nil, api.HoldUpgrades }, "create Subscription", ""},
		{"a first install before any promotion", func(s *scene) {
			s.CSVs, s.sub.Status.InstalledCSV, s.spec.Hold = nil, "", api.HoldInstalls
			s.offer(v1)
		}, "", api.ReasonWaitingForPromotion},
		{"a deleted operator before any promotion", func(s *scene) { s.wipe(); s.spec.Hold = api.HoldInstalls }, "create Subscription", ""},
		{"a downgrade", func(s *scene) { s.run(v3); s.offer(v1) }, "", api.ReasonUpgradeNotAllowed},
		{"a CSV not named after its package", func(s *scene) {
			other := rel{pkg: gitops, rank: 110, prefix: "other"}
			s.list(v1, other)
			s.offer(other)
		}, "approve", ""},
		{"a needed dependency", func(s *scene) { s.offer(rel{pkg: gitops, rank: 110, needy: true}, dependency) }, "approve", ""},
		{"an operator that is not needed", func(s *scene) { s.offer(v2, dependency) }, "", api.ReasonBlockedByNeighbour},
		{"an Automatic neighbour's deleted CSV", func(s *scene) { s.offer(v2, s.addNeighbour(ops.ApprovalAutomatic)) }, "approve", ""},
		{"a Manual neighbour's deleted CSV", func(s *scene) { s.offer(v2, s.addNeighbour(ops.ApprovalManual)) }, "", api.ReasonBlockedByNeighbour},
		{"an unreadable offer", func(s *scene) { s.list(v1); s.offer(rel{pkg: gitops, rank: -100}) }, "", api.ReasonUnreadableVersion},
		{"an unreadable record", func(s *scene) {
			s.offer(v2)
			s.Namespace.Annotations = map[string]string{olm.RecordLabel: "{"}
		}, "", api.ReasonUnreadableRecord},
		{"two catalogs, neither preferred", func(s *scene) {
			s.Subscriptions, s.CSVs, s.Index.Packages = nil, nil, []*olm.Package{newPackage("a", nil), newPackage("b", nil)}
		}, "", api.ReasonAmbiguousCatalog},
	})
}

func TestRecovery(t *testing.T) {
	failed := func(passes int) func(*scene) {
		return func(s *scene) {
			s.CSVs, s.sub.Status.InstalledCSV = nil, ""
			p := s.offer(v1)
			p.Spec.Approved, p.Status.Phase = true, ops.InstallPlanPhaseFailed
			for range passes {
				s.keepBooks()
				s.Now = s.Now.Add(patience)
			}
		}
	}
	broken := func(s *scene) { s.op.AllowReinstall, s.CSVs[0].Status.Phase = true, ops.CSVPhaseFailed }
	check(t, []example{
		{"a failed plan's first retry", failed(1), "delete the failed InstallPlan", api.ReasonInstallPlanFailed},
		{"a failed plan's last retry", failed(3), "delete the failed InstallPlan", api.ReasonInstallPlanFailed},
		{"a failed plan with no retries left", failed(4), "", api.ReasonInstallPlanFailed},
		{"a failed plan that would bring back a lost operator is never given up", func(s *scene) {
			s.keepBooks()
			s.sub.Spec.StartingCSV = v1.csv()
			failed(5)(s)
		}, "delete the failed InstallPlan", api.ReasonInstallPlanFailed},
		{"a failed unpack", func(s *scene) { setCondition(&s.sub.Status, ops.SubscriptionBundleUnpackFailed, "timeout") }, "retry failed unpacks", api.ReasonBundleUnpackFailed},
		{"a plan that OLM failed to write", func(s *scene) {
			s.sub.Status.SetCondition(ops.SubscriptionCondition{Type: ops.SubscriptionBundleUnpackFailed, Status: corev1.ConditionTrue, Reason: "EnsureInstallPlanFailed"})
			s.sub.Status.LastUpdated = metav1.NewTime(s.Now)
		}, "", api.ReasonResolving},
		{"a deleted version that is no longer listed", func(s *scene) {
			s.wipe()
			s.op.UpgradeApproval, s.op.Versions = api.UpgradeNone, []string{v2.base()}
		}, "", api.ReasonCannotRestore},
		{"an upgrade that was recorded but not approved, and is no longer wanted", func(s *scene) {
			s.offer(v2)
			s.wipe()
			s.op.UpgradeApproval = api.UpgradeNone
		}, "", api.ReasonCannotRestore},
		{"an upgrade that was recorded but not approved, and is still wanted", func(s *scene) { s.offer(v2); s.wipe() }, "startingCSV gitops.v1.1.1", ""},
		{"an upgrade that began before the policy forbade it, and never finished", func(s *scene) {
			s.op.UpgradeApproval, s.offer(v2).Spec.Approved = api.UpgradeNone, true
			s.wipe()
		}, "", api.ReasonCannotRestore},
		{"a reinstall", broken, "reinstall the operator at 1.1.2", ""},
		{"no reinstall under None", func(s *scene) { broken(s); s.op.UpgradeApproval = api.UpgradeNone }, "", api.ReasonOperatorFailed},
		{"no reinstall with no index", func(s *scene) { broken(s); s.Index = olm.Index{} }, "", api.ReasonOperatorFailed},
		{"no reinstall while another catalog is down", func(s *scene) { broken(s); s.addBrokenCatalog() }, "", api.ReasonOperatorFailed},
		{"no reinstall outside the window", func(s *scene) { broken(s); s.Window.Open = false }, "", api.ReasonWaitingForWindow},
		{"no reinstall beside an unsettled neighbour", func(s *scene) { broken(s); s.addNeighbour(ops.ApprovalManual) }, "", api.ReasonBlockedByNeighbour},
	})
}

func TestRemoval(t *testing.T) {
	gone := func(s *scene) {
		s.op.ComplianceType, s.Subscriptions, s.CSVs, s.Groups = api.MustNotHave, nil, nil, nil
	}
	crd := func(s *scene, owners ...string) {
		gone(s)
		object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: foreign.ArgoCDCRD, Labels: map[string]string{}}}
		for _, owner := range owners {
			object.Labels["operators.coreos.com/"+owner+"."+home] = ""
		}
		s.op.RemovalBehavior.CustomResourceDefinitions, s.Removal.CRDs = api.Delete, []*metav1.PartialObjectMetadata{object}
	}
	created := func(s *scene) {
		gone(s)
		s.Namespace.Labels, s.op.RemovalBehavior.Namespaces = map[string]string{action.CreatedLabel: "true"}, api.Delete
	}
	theirs := []*metav1.PartialObjectMetadata{{ObjectMeta: objectMeta("theirs", epoch)}}
	check(t, []example{
		{"an unused CRD", func(s *scene) { crd(s, gitops) }, "delete CRD", ""},
		{"a shared CRD", func(s *scene) { crd(s, gitops, neighbour) }, "", api.ReasonRemoved},
		{"another instance", func(s *scene) {
			crd(s, gitops)
			s.Removal.Objects = map[string][]*metav1.PartialObjectMetadata{foreign.ArgoCDCRD: theirs}
		}, "", api.ReasonRemovalBlocked},
		{"an unused namespace", created, "delete namespace", ""},
		{"which may hold a Secret, and is kept by default", func(s *scene) { created(s); s.op.RemovalBehavior.Namespaces = "" }, "", api.ReasonRemoved},
		{"a namespace in use", func(s *scene) { created(s); s.Removal.Workloads = theirs }, "", api.ReasonRemoved},
		{"no running operator", func(s *scene) {
			gone(s)
			s.op.RemovalBehavior.ArgoCDInstances = api.Delete
			s.ArgoCDs = []*foreign.ArgoCD{{ObjectMeta: metav1.ObjectMeta{Namespace: api.DefaultArgoCD, Name: api.DefaultArgoCD, Finalizers: []string{"argoproj.io/finalizer"}}}}
		}, "", api.ReasonRemovalBlocked},
	})
}

func TestConfigKeepsWhatIsNotNamedAndDropsWhatOnceWas(t *testing.T) {
	s := newScene(inline)
	theirs, ours, changed := corev1.EnvVar{Name: "THEIRS"}, corev1.EnvVar{Name: "OURS", Value: "1"}, corev1.EnvVar{Name: "OURS", Value: "2"}
	s.sub.Spec.Config = &ops.SubscriptionConfig{Env: []corev1.EnvVar{theirs}}
	for _, asked := range [][]corev1.EnvVar{{ours}, {changed}, nil} {
		s.op.Config = &ops.SubscriptionConfig{Env: asked}
		actions := olm.Decide(&s.spec, &s.Snapshot).Actions
		require.NotEmpty(t, actions)
		sub, ok := actions[len(actions)-1].Object.(*ops.Subscription)
		require.True(t, ok)
		assert.Equal(t, append([]corev1.EnvVar{theirs}, asked...), sub.Spec.Config.Env)
		*s.sub = *sub
	}
}
