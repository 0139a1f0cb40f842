package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

const (
	nextChannel = "gitops-1.22"
	// pinnedValues has both environments on the minor version before that.
	pinnedValues = `
installStrategy: Placements
environments:
- name: dev
  policy:
    remediationAction: enforce
    operator: {channel: gitops-1.21, upgradeApproval: Automatic}
    rollout: {minSuccessTime: 1s}
- name: prod
  policy:
    remediationAction: enforce
    operator: {channel: gitops-1.21, upgradeApproval: Automatic}
    rollout: {minSuccessTime: 1s, promoteFrom: {namespace: dev-apps, name: dev, soakTime: 3s}}
`
)

func TestProdReachesExactlyThePatchThatSoakedFromTheMinorBefore(t *testing.T) {
	const before, hop, soaked, newer = fleet.PinnedVersion, fleet.LatestFirstVersion, fleet.LatestVersion, fleet.NextLatestVersion
	s := start(t, pinnedValues, fleet.InitialCatalog(), fleet.ClusterSpec{Name: "dev", Set: "dev"}, fleet.ClusterSpec{Name: "prod", Set: "prod"})
	s.target("prod", compliant, fleet.Installed(before))
	s.policy(prod, fleet.RolloutIs(v1alpha1.RolloutComplete))
	assert.Equal(t, nextChannel, s.target("prod", fleet.ChannelHead(before)).Status.NewestChannel)
	admissions := s.watchAdmissions()

	t.Log("dev moves to the next minor version, and soaks its patch")
	s.patch(prod, `{"rollout":{"paused":true}}`)
	s.patch(prod, `{"operator":{"channel":"`+nextChannel+`"}}`)
	s.patch(dev, `{"operator":{"channel":"`+nextChannel+`"}}`)
	s.target("dev", fleet.Destination(soaked))
	s.target("dev", compliant, fleet.Installed(soaked))
	s.policy(prod, fleet.Promoted(soaked))

	t.Log("a newer patch appears, and starts to soak")
	s.patch(prod, `{"rollout":{"promoteFrom":{"soakTime":"24h"}}}`)
	require.NoError(t, s.Publish(t.Context(), fleet.NextCatalog()))
	s.target("dev", compliant, fleet.Installed(newer))
	s.policy(prod, fleet.Promoted(soaked), fleet.PromotionIs(v1alpha1.ReasonSoaking))

	t.Log("plan knows the new channel from dev's report")
	plan := func(exit int, limit string) string {
		return s.plugin(exit, fmt.Sprintf(`{apiVersion: %s, kind: GitOpsPolicy, metadata: {namespace: prod-apps, name: prod}, spec: {remediationAction: enforce,
			operator: {channel: %s, upgradeApproval: Automatic, %s}, rollout: {promoteFrom: {namespace: dev-apps, name: dev, soakTime: 24h}}}}`,
			v1alpha1.GroupVersion, nextChannel, limit), "plan", "-f", "-")
	}
	assert.Contains(t, plan(exit.OK, ""), "upgrade from "+before+" to "+soaked)
	assert.Contains(t, plan(exit.BadAnswer, "maxVersion: "+before), v1alpha1.ReasonCeilingBelowChannel)

	t.Log("prod passes through the hop, and stops under the head")
	s.plugin(exit.OK, "", "resume", prod.String())
	s.target("prod", fleet.Destination(soaked))
	s.policy(prod, fleet.RolloutIs(v1alpha1.RolloutComplete), fleet.Promoted(soaked))
	s.target("prod", compliant, fleet.Installed(soaked), fleet.Destination(soaked), fleet.ChannelHead(newer))
	assert.Contains(t, s.plugin(exit.OK, "", "why", "prod"), newer+" waits to be promoted")
	var csvs []string
	for _, version := range []string{before, hop, soaked} {
		csvs = append(csvs, fmt.Sprintf("[%q]", olm.CSVName(olm.GitOpsPackage, version)))
	}
	assert.ElementsMatch(t, csvs, strings.Fields(s.approved("prod")))
	assert.Equal(t, map[string][]string{"dev": {soaked, newer}, "prod": {soaked}}, admissions(), "no cluster is admitted to the hop")

	t.Log("the newer patch follows once it has soaked")
	s.patch(prod, `{"rollout":{"promoteFrom":{"soakTime":"3s"}}}`)
	s.target("prod", compliant, fleet.Installed(newer))
	require.NoError(t, s.Hub.AwaitQuiet(t.Context(), 5*time.Second, fleet.Timeout))
}

// watchAdmissions returns a function that ends the watch, and gives each cluster's destinations in order.
func (s *story) watchAdmissions() func() map[string][]string {
	watcher, err := client.NewWithWatch(s.Hub.Config, client.Options{Scheme: s.Hub.Client.Scheme()})
	require.NoError(s.t, err)
	events, err := watcher.Watch(s.t.Context(), &v1alpha1.GitOpsTargetList{})
	require.NoError(s.t, err)
	result := make(chan map[string][]string, 1)
	go func() {
		seen := map[string][]string{}
		for event := range events.ResultChan() {
			if target, ok := event.Object.(*v1alpha1.GitOpsTarget); ok && target.Spec.Admission != nil {
				if to := target.Spec.Admission.Destination; to != "" && !slices.Contains(seen[target.Namespace], to) {
					seen[target.Namespace] = append(seen[target.Namespace], to)
				}
			}
		}
		result <- seen
	}()
	return func() map[string][]string {
		events.Stop()
		return <-result
	}
}

// plugin runs kubectl gitops, requires an exit code, and returns the output.
func (s *story) plugin(exit int, input string, args ...string) string {
	s.t.Helper()
	streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
	stdin.WriteString(input)
	code := cli.Run(s.t.Context(), slices.Concat([]string{"kubectl-gitops", "--kubeconfig", s.Hub.Kubeconfig}, args), streams)
	require.Equal(s.t, exit, code, "%s%s", stdout, stderr)
	return stdout.String()
}
