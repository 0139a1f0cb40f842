package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

var (
	now      = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	ref      = v1alpha1.PolicyReference{Namespace: manager.DefaultFlags().Namespace, Name: "prod"}
	clusters = []string{"a", "b", "c", "d"}
)

func policy(spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: GitOpsPolicy, metadata: {name: prod}, spec: {%s}}\n", v1alpha1.GroupVersion, spec)
}

func configMap(data string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {%s}}\n", data)
}

func propose(input string) (*plan.Proposal, error) {
	documents, err := yamlfile.Parse("in.yaml", []byte(input))
	if err != nil {
		return nil, err
	}
	return plan.NewProposal(documents, plan.Namespace{Name: ref.Namespace, Explicit: true})
}

// newHub returns a hub on which a Placement gives the policy to four clusters, of which "a" is
// labelled as a canary. Unless live is empty, they are healthy on it at 1.0.0, and are offered 1.0.1.
func newHub(t testing.TB, live string) *plan.Hub { return newHubOf(t, live, clusters) }

// newHubOf is like newHub, for any sorted list of clusters.
func newHubOf(t testing.TB, live string, clusters []string) *plan.Hub {
	t.Helper()
	hub := &plan.Hub{
		Manager: manager.DefaultFlags(), Now: now,
		Attachments: attachment.Attachments{Placements: []attachment.Placement{{Policies: []v1alpha1.PolicyReference{ref}, Clusters: clusters}}},
		Clusters:    map[string]*clusterv1.ManagedCluster{},
		AddOns:      map[string]*addonv1beta1.ManagedClusterAddOn{},
		Targets:     map[string]*v1alpha1.GitOpsTarget{},
	}
	for _, name := range clusters {
		hub.Clusters[name] = &clusterv1.ManagedCluster{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"canary": fmt.Sprint(name == "a")}},
			Status: clusterv1.ManagedClusterStatus{Conditions: []metav1.Condition{
				{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue},
			}},
		}
	}
	if live == "" {
		return hub
	}
	applied, err := propose(live)
	require.NoError(t, err)
	hub.Policies, hub.ConfigMaps = applied.Policies, applied.ConfigMaps
	object := hub.Policies[ref]
	resolver := resolve.NewResolver(&object.ObjectMeta, &object.Spec, hub.Manager.Rules)
	for _, name := range clusters {
		install, err := resolver.Resolve(hub.Clusters[name], templates.Listed(hub.ConfigMaps))
		require.NoError(t, err)
		target := &v1alpha1.GitOpsTarget{
			ObjectMeta: metav1.ObjectMeta{Namespace: name},
			Spec:       v1alpha1.GitOpsTargetSpec{Policy: ref, Install: install},
			Status: v1alpha1.GitOpsTargetStatus{
				Compliant: v1alpha1.Compliant, InstalledVersion: "1.0.0", OfferedVersion: "1.0.1", HealthySince: &metav1.Time{Time: now.Add(-time.Hour)},
			},
		}
		if object.Spec.Rollout != nil && install.Operator.UpgradeApproval == v1alpha1.UpgradeAutomatic {
			// After a rollout, the target keeps the rollout's ceiling.
			staged := *install
			staged.Operator.MaxVersion, staged.ExactMaxVersion = "1.0.0", true
			staged.Revision, err = staged.Digest()
			require.NoError(t, err)
			target.Spec.Install, target.Spec.Ceiling, target.Status.OfferedVersion = &staged, &v1alpha1.Ceiling{Version: "1.0.0"}, ""
		}
		target.Status.Revision = target.Spec.Install.Revision
		hub.Targets[name] = target
	}
	return hub
}

func fail(cluster string) func(*plan.Hub) {
	return func(hub *plan.Hub) {
		target := hub.Targets[cluster]
		target.Spec.Admission = &v1alpha1.Admission{Rollout: 1, Since: metav1.NewTime(now.Add(-rollout.FlickerGrace)), Result: v1alpha1.AdmissionFailed}
		target.Status.Compliant, target.Status.HealthySince = v1alpha1.NonCompliant, nil
	}
}

// summary has a line for each change, step, effect and error of a plan.
func summary(p *plan.Policy) []string {
	lines := []string{string(p.Action)}
	add := func(clusters []string, format string, args ...any) {
		lines = append(lines, strings.Join(clusters, "")+": "+fmt.Sprintf(format, args...))
	}
	for _, difference := range p.Differences {
		for _, change := range difference.Changes {
			add(difference.Clusters, "%s %s>%s", change.Path, string(change.From), string(change.To))
		}
	}
	for _, step := range p.Order {
		if reason, _, _ := strings.Cut(step.Reason, ":"); step.Stage == plan.Held {
			add(step.Clusters, "Held, %s", reason)
		} else {
			add(step.Clusters, "%s", step.Stage)
		}
	}
	for _, effect := range p.Effects {
		add(effect.Clusters, "%s certain=%t", effect.Verb, effect.Certain)
	}
	for _, failure := range p.Errors {
		add(failure.Clusters, "%s", failure.Reason)
	}
	return lines
}
