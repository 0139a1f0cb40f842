package faults_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

const (
	// controls has an escape sequence, a window title, a C1 control, a carriage return and bidi controls.
	controls = "\x1b[2J\x1b]0;title\a\u009b31m\r\u202e\u2066"
	// madeUp is a version that the policy allows, and no catalog has.
	madeUp = "99.0.0"
	// maxOutput bounds what the plugin prints about two clusters.
	maxOutput = 16 << 10
)

// untrustedFeedback writes, in place of the follower's klusterlet, all that a cluster may write on the hub.
func untrustedFeedback(s *scene) {
	honest, liar := s.canary, s.follower
	s.editPolicy(func(spec *v1alpha1.GitOpsPolicySpec) {
		spec.Operator.MaxVersion, spec.Operator.Versions, spec.Rollout = "", []string{"<=" + version(s.release), madeUp}, canaryFirst()
	})
	s.settle()
	before := awaitObject[v1alpha1.GitOpsTarget](s, fleet.AddOnKey(honest.Name)).Spec
	unmoved := func() {
		s.Helper()
		require.Equal(s, before.Ceiling, awaitObject[v1alpha1.GitOpsTarget](s, fleet.AddOnKey(honest.Name)).Spec.Ceiling)
		for _, reached := range awaitObject[v1alpha1.GitOpsPolicy](s, policyKey).Status.Rollout.Completed.Ceilings {
			require.Equal(s, version(s.release), reached.Version, "this is what a cluster that joins may take")
		}
	}
	// The policy's summary shows that the manager has planned with what the liar said.
	heard := func(ctx context.Context, installed string) error {
		_, err := read(ctx, s.hub, policyKey, summarised, func(p *v1alpha1.GitOpsPolicy) error {
			return fleet.Expect("whether it counts "+installed, slices.ContainsFunc(p.Status.Versions, func(v v1alpha1.VersionCount) bool {
				return strings.HasPrefix(v.Version, installed)
			}), true)
		})
		return err
	}
	liar.Managed.StopWorkAgent()

	s.Log("a report that is too long to read")
	s.report(liar, 0, func(r *v1alpha1.GitOpsInstallStatus) { r.Channel = strings.Repeat("x", statusreport.MaxLength) })
	awaitObject(s, fleet.AddOnKey(liar.Name), fleet.Is(v1alpha1.ComplianceUnknown), fleet.Because(v1alpha1.ReasonInvalidReport))

	s.Log("a made-up installed version, from the only cluster that is online")
	s.goOffline(honest)
	s.report(liar, 0, func(r *v1alpha1.GitOpsInstallStatus) { r.InstalledVersion = madeUp })
	s.await("the manager to hear of it", func(ctx context.Context) error { return heard(ctx, madeUp) })
	require.NoError(s, honest.Managed.GoOnline(s.Context()))
	unmoved()

	s.Log("a made-up offer, in a made-up channel")
	s.report(liar, 0, func(r *v1alpha1.GitOpsInstallStatus) {
		r.InstalledVersion, r.OfferedVersion, r.ChannelVersions = "0.0.1", madeUp, "0.0.1 "+madeUp
	})
	s.await("the manager to hear of it", func(ctx context.Context) error { return heard(ctx, "0.0.1") })
	unmoved()

	s.Log("oversized and malformed text")
	long := controls + strings.Repeat("x", statusreport.MaxLength/14)
	s.report(liar, 3000, func(r *v1alpha1.GitOpsInstallStatus) {
		r.InstalledVersion, r.OfferedVersion, r.Compliant = "odd"+long, strings.Repeat("9", 1000)+".0.0", v1alpha1.NonCompliant
		r.DestinationVersion, r.Channel, r.ChannelVersions, r.NewestChannel, r.Agent.Version = long, long, long, long, long
		r.Conditions = []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: controls, Message: long},
			{Type: v1alpha1.ConditionOperatorReady, Status: metav1.ConditionStatus(long), Message: long},
		}
	})
	s.spoilConditions(liar)
	s.await("the manager to hear of it", func(ctx context.Context) error { return heard(ctx, "odd") })
	s.requirePrintableOutput(liar)

	s.Log("a status that the API server accepts and Go's types do not, while the other cluster takes an edit")
	work := installWork(liar)
	// The false reports may have earned the cluster a new spec, which would explain WorkNotApplied too.
	editStatus(s, work, func(w *workv1.ManifestWork) {
		meta.FindStatusCondition(w.Status.Conditions, workv1.WorkApplied).ObservedGeneration = w.Generation
	})
	awaitObject(s, fleet.AddOnKey(liar.Name), func(t *v1alpha1.GitOpsTarget) error {
		return cmp.Or(
			fleet.Expect("observedGeneration", t.Status.ObservedGeneration, t.Generation),
			fleet.Expect("whether the work counts as applied", fleet.Because(v1alpha1.ReasonWorkNotApplied)(t) != nil, true),
		)
	})
	patchStatus := func(kind types.PatchType, patch string) {
		raw := &unstructured.Unstructured{}
		raw.SetAPIVersion(workv1.GroupVersion.String())
		raw.SetKind("ManifestWork")
		raw.SetNamespace(work.Namespace)
		raw.SetName(work.Name)
		require.NoError(s, s.hub.Status().Patch(s.Context(), raw, client.RawPatch(kind, []byte(patch))))
	}
	patchStatus(types.JSONPatchType, `[{"op": "replace", "path": "/status/conditions/0/lastTransitionTime", "value": "2026-01-01t00:00:00z"}]`)
	awaitObject(s, fleet.AddOnKey(liar.Name), fleet.Because(v1alpha1.ReasonWorkNotApplied))
	s.editPolicy(func(spec *v1alpha1.GitOpsPolicySpec) { spec.ClusterInfo.Data = map[string]string{"edit": "made"} })
	s.awaitRest(roundQuiet, func(ctx context.Context) error {
		_, err := s.target(ctx, honest, func(t *v1alpha1.GitOpsTarget) error {
			return fleet.Expect("the edit", t.Spec.Install.ClusterInfo.Data["edit"], "made")
		})
		return cmp.Or(err, s.runs(ctx, honest, s.release), heard(ctx, "odd"))
	})
	unmoved()
	s.requirePrintableOutput(liar)

	patchStatus(types.MergePatchType, `{"status": null}`)
	require.NoError(s, liar.Managed.GoOnline(s.Context()))
	s.settle()
}

func installWork(c *cluster) client.ObjectKey {
	return client.ObjectKey{Namespace: c.Name, Name: delivery.WorkName}
}

// report feeds back an edited copy of the status of a cluster's GitOpsInstall, and adds values that nobody asked for.
func (s *scene) report(c *cluster, padding int, edit func(*v1alpha1.GitOpsInstallStatus)) {
	s.Helper()
	install, err := read[v1alpha1.GitOpsInstall](s.Context(), c.Client, client.ObjectKey{Name: v1alpha1.InstallName})
	require.NoError(s, err)
	edit(&install.Status)
	editStatus(s, installWork(c), func(work *workv1.ManifestWork) {
		feedback := &work.Status.ResourceStatus.Manifests[0].StatusFeedbacks
		report := feedback.Values[slices.IndexFunc(feedback.Values, func(v workv1.FeedbackValue) bool { return v.Name == "report" })].Value.String
		*report = statusreport.Encode(&install.Status)
		for i := range padding {
			feedback.Values = append(feedback.Values,
				workv1.FeedbackValue{Name: fmt.Sprint("padding", i), Value: workv1.FieldValue{Type: workv1.String, String: new(controls)}})
		}
	})
}

// spoilConditions puts control characters in the conditions of a cluster's ManagedCluster and add-on.
func (s *scene) spoilConditions(c *cluster) {
	spoil := func(conditions *[]metav1.Condition) {
		meta.SetStatusCondition(conditions, metav1.Condition{Type: "Degraded", Status: metav1.ConditionTrue, Reason: "Spoilt"})
		for i := range *conditions {
			(*conditions)[i].Message = controls + strings.Repeat("x", 30<<10)
		}
	}
	editStatus(s, client.ObjectKey{Name: c.Name}, func(cluster *clusterv1.ManagedCluster) { spoil(&cluster.Status.Conditions) })
	editStatus(s, fleet.AddOnKey(c.Name), func(addOn *addonv1beta1.ManagedClusterAddOn) { spoil(&addOn.Status.Conditions) })
}

func editStatus[T any, P object[T]](s *scene, key client.ObjectKey, edit func(*T)) {
	s.Helper()
	s.await("the status of "+key.String()+" to be written", func(ctx context.Context) error {
		current, err := read[T, P](ctx, s.hub, key)
		if err != nil {
			return err
		}
		edit(current)
		return s.hub.Status().Update(ctx, P(current))
	})
}

func (s *scene) requirePrintableOutput(liar *cluster) {
	s.Helper()
	for _, command := range [][]string{{"status"}, {"why", liar.Name}} {
		for _, output := range [][]string{nil, {"-o", "wide"}, {"-o", "json"}, {"-o", "yaml"}} {
			var out bytes.Buffer
			argv := slices.Concat([]string{"kubectl-gitops"}, command, output, []string{"--kubeconfig", s.fleet.Hub.Kubeconfig, "--cache-dir", s.TempDir()})
			code := cli.Run(s.Context(), argv, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
			text := out.String()
			require.Equal(s, exit.BadAnswer, code, "%q printed %q", argv, text)
			require.Contains(s, text, "odd", "%q shows the version", argv)
			require.Less(s, len(text), maxOutput, argv)
			require.True(s, utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }),
				"%q printed %q", argv, text)
		}
	}
}
