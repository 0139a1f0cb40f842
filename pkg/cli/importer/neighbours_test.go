package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// placedApart binds the policy r to a second Placement.
func placedApart(fields string) string {
	return strings.NewReplacer("name: b", "name: b2", "name: x", "name: x2", "{kind: Policy, name: p}, {kind: Policy, name: q}", "{kind: Policy, name: r}").
		Replace(placed("Placement", fields))
}

func selecting(selector string) string {
	return "clusterSets: [a], predicates: [{requiredClusterSelector: {labelSelector: {" + selector + "}}}]"
}

func TestInstallsThatMayShareClusters(t *testing.T) {
	const shared = "may select some of the same clusters"
	dev := enforcing() + placed("Placement", selecting("matchLabels: {env: dev}"))
	second := func(fields string) string { return dev + named("r", enforcing()) + placedApart(fields) }
	expression := func(operator string) string {
		return selecting("matchExpressions: [{key: env, operator: " + operator + "}]")
	}
	checkConversions(t, map[string]example{
		"a wider placement":  {input: second("clusterSets: [a]"), lacks: enforce, note: shared, noNote: "retire"},
		"another label":      {input: second(selecting("matchLabels: {region: eu}")), lacks: enforce, note: shared},
		"the global set":     {input: second("clusterSets: [global]"), lacks: enforce, note: shared},
		"a value in common":  {input: second(expression("In, values: [dev, prod]")), lacks: enforce, note: shared},
		"not another value":  {input: second(expression("NotIn, values: [prod]")), lacks: enforce, note: shared},
		"another value":      {input: second(selecting("matchLabels: {env: prod}")), lacks: informs, noNote: shared},
		"not this value":     {input: second(expression("NotIn, values: [dev]")), lacks: informs, noNote: shared},
		"no such label":      {input: second(expression("DoesNotExist")), lacks: informs, noNote: shared},
		"another set":        {input: second("clusterSets: [b]"), lacks: informs, noNote: shared},
		"an audit beside it": {input: swap(second("clusterSets: [a]"), enforce, "remediationAction: inform"), has: enforce, note: "Not converted: ", noNote: "retire"},
		"the same selector, spelled otherwise": {
			input: dev + named("r", policy(enforce, configuration("", argoCD))) + placedApart(expression("In, values: [dev]")), has: "kind: ArgoCD",
		},
	})
}

func TestWhatOnlySharesAPolicyIsLeftOut(t *testing.T) {
	const (
		rbac    = "apiVersion: rbac.authorization.k8s.io/v1"
		tekton  = "{apiVersion: operator.tekton.dev/v1alpha1, kind: TektonConfig, metadata: {name: config}}"
		job     = "{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: ns}, spec: {template: {spec: {serviceAccountName: once, volumes: [{name: v, configMap: {name: c}}]}}}}"
		account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: once, namespace: ns}}"
		role    = "{" + rbac + ", kind: Role, metadata: {name: approver, namespace: ns}}"
		rights  = "{" + rbac + ", kind: RoleBinding, metadata: {name: once, namespace: ns}, roleRef: {kind: Role, name: approver}, subjects: [{kind: ServiceAccount, name: once}]}"
	)
	pipelines := swap(swap(subscription(""), "openshift-gitops-operator", "pipelines"), "name: s", "name: t")
	templated := func(template string) string { return swap(pipelines, "pipelines", "'{{hub "+template+" hub}}'") }
	sibling := func(objects ...string) string {
		return named("q", policy(enforce, configuration("", objects...))) + everywhere
	}
	gate := "{apiVersion: apps/v1, kind: Deployment, metadata: {name: gate, namespace: openshift-gitops}, status: {readyReplicas: 1}}"
	checkConversions(t, map[string]example{
		"another operator's object": {input: enforcing(pipelines, tekton), lacks: "Tekton", note: "does not belong to GitOps"},
		"a sibling's other object":  {input: enforcing() + sibling(argoCD, tekton), has: "kind: ArgoCD", lacks: "Tekton"},
		"an instance's ConfigMap":   {input: enforcing(argoCD) + sibling(fmt.Sprintf(configMap, "a: b")), has: "kind: ConfigMap"},
		"what serves a Job":         {input: enforcing(job, account, role, rights, fmt.Sprintf(configMap, "a: b")), lacks: "objects", note: "Role approver: it serves a Job"},
		"a role that others have":   {input: enforcing(job, account, role, swap(rights, "subjects: [", "subjects: [{kind: Group, name: g}, ")), has: "kind: Role\n"},
		"the user's own check":      {input: enforcing(gate) + everywhere, note: "it checks a status", noNote: "retire"},
		"an unknown package":        {input: enforcing() + sibling(templated(".ManagedClusterLabels.p")), has: enforce, note: "a template with no default"},
		"another default package":   {input: enforcing(templated(`.ManagedClusterLabels.gitops | default "pipelines"`)), has: enforce, noNote: "Failed"},
		"a Policy that waits for it": {
			input: enforcing() + everywhere + named("r", policy("dependencies: [{kind: Policy, name: p, compliance: Compliant}]", configuration("", tekton))),
			note:  "the policy default/r depends on it",
		},
		"Helm's syntax in another Policy": {input: enforcing() + sibling(fmt.Sprintf(configMap, "a: '{{ .Values.a }}'")), has: enforce, noNote: "Failed"},
		"an unreadable patch": {
			input: enforcing() + named("r", policy(enforce, configuration(`object-templates-raw: "{{ if a }}\n- {complianceType: musthave, objectDefinition: `+fmt.Sprintf(part, "")+`}\n{{ end }}"`))),
			has:   informs, note: "default/r may change the Subscription",
		},
	})
}

func TestOneBadFileSparesTheRest(t *testing.T) {
	const generator = `{apiVersion: policy.open-cluster-management.io/v1, kind: PolicyGenerator, metadata: {name: g},
  policyDefaults: {namespace: fleet, remediationAction: enforce, placement: {labelSelector: {a: b}}},
  policies: [{name: other, manifests: [{path: missing.yaml}]}, {name: p, manifests: [{path: s.yaml}]}]}`
	shared := enforcing() + everywhere
	install := swap(shared, ", {kind: Policy, name: q}", "")
	for name, c := range map[string]struct {
		files     map[string]string
		has, note string
	}{
		"a generated Policy": {map[string]string{"g.yaml": generator, "s.yaml": subscription("")}, enforce, "Not converted: .*Policy other cannot be rendered"},
		"a remote base": {
			map[string]string{"kustomization.yaml": "resources: [p.yaml, nfs]", "p.yaml": install, "nfs/kustomization.yaml": "resources: ['https://nfs.invalid/base']"},
			enforce, "Not converted: .*is remote",
		},
		"a remote install": {
			map[string]string{"p.yaml": install, "prod/kustomization.yaml": "resources: ['https://a.invalid/openshift-gitops/base']"}, enforce, "Failed: .*is remote",
		},
		"a remote Policy on the same clusters": {map[string]string{"kustomization.yaml": "resources: [p.yaml, 'https://a.invalid/q']", "p.yaml": shared}, informs, "the Policy q has the same clusters"},
		"a chart":                              {map[string]string{"kustomization.yaml": "{resources: [p.yaml], helmCharts: [{name: nfs}]}", "p.yaml": install}, enforce, "Not converted: .*Helm chart nfs"},
		"a Policy on the same clusters":        {map[string]string{"p.yaml": shared, "q.yaml": named("q", enforcing()) + "\t["}, informs, "(?s)Failed: .*the Policy q has the same clusters"},
		"an install that is not listed": {
			map[string]string{"kustomization.yaml": "resources: [p.yaml]", "p.yaml": install, "prod.yaml": subscription("")}, enforce, "Before you apply: prod.yaml: .*names the operator",
		},
		"an instance in its own folder": {map[string]string{"operator/s.yaml": subscription(""), "instance/a.yaml": argoCD}, "kind: ArgoCD", "is made from operator"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for file, text := range c.files {
				require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
				require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
			}
			result, err := importFrom(".", "")
			require.NoError(t, err)
			assert.Contains(t, printed(t, result), c.has)
			assert.Regexp(t, c.note, notes(result))
		})
	}
}
