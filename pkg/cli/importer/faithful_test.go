package importer_test

import (
	"fmt"
	"testing"
)

const (
	binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, subjects: [{kind: Group, name: g}]}"
	part    = "{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: s, namespace: ops}, spec: {%s}}"
)

var everywhere = placed("Placement", "clusterSets: [a]")

func named(name, policy string) string { return swap(policy, "name: p", "name: "+name) }

func data(fields string) string { return enforcing(fmt.Sprintf(configMap, fields)) }

func TestTheOutputDoesNoMoreThanTheInput(t *testing.T) {
	group := "{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: g, namespace: ops}, spec: {targetNamespaces: [a]}}"
	unplaced := swap(subscription(""), ", namespace: ops", "")
	checkConversions(t, map[string]example{
		"a list that was replaced":    {input: policy(enforce, configuration("", subscription("")), swap(configuration("", binding), "musthave", "mustonlyhave")), has: enforce},
		"a narrow OperatorGroup":      {input: enforcing(group), has: informs, note: "spec.targetNamespaces"},
		"several namespaces":          {input: policy(enforce, configuration("namespaceSelector: {include: ['team-*']}", unplaced)), has: informs, note: "no namespace"},
		"a namespace that may be off": {input: policy(enforce, configuration("namespaceSelector: {include: [ops]}", unplaced)), has: informs, note: "lacks namespace ops"},
		"enforced once":               {input: policy(enforce, configuration("evaluationInterval: {compliant: never}", subscription(""))), has: informs},
		"a misspelt selector":         {input: enforcing() + placed("Placement", "predicate: [{a: b}]"), has: informs, note: "spec.predicate"},
		"a subject of another group":  {input: enforcing() + swap(everywhere, "{kind: Policy, name: p}", "{apiGroup: a.io, kind: Policy, name: p}"), lacks: "kind: Placement"},
		"a part on other clusters": {
			input: enforcing() + named("r", policy(enforce, configuration("", fmt.Sprintf(part, "installPlanApproval: Manual")))) + everywhere,
			has:   informs, note: "may change the Subscription on some of its clusters",
		},
		"a rule beside an open Placement": {
			input: enforcing() + placed("PlacementRule", "") + "---\n{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: open}}",
			lacks: "ManagedClusterSetBinding", note: "first give Placement open its clusterSets", noNote: "retire",
		},
		"a lost limit on versions": {
			input: policy(enforce, operatorPolicy("upgradeApproval: Automatic, versions: '{{hub .ManagedClusterLabels.v | toLiteral hub}}'")),
			has:   "upgradeApproval: None", lacks: enforce, note: "spec.versions is left out",
		},
		"an install beside its removal": {input: policy(enforce, configuration("", subscription("")), swap(configuration("", subscription("")), "musthave", "mustnothave")), has: informs},
		"parts that disagree":           {input: enforcing(fmt.Sprintf(configMap, "a: b"), fmt.Sprintf(configMap, "a: c")), has: informs, note: "gives data.a a different value"},
	})
}

func TestPoliciesThatBearOnEachOther(t *testing.T) {
	channel := fmt.Sprintf(part, "channel: old")
	waitsFor := func(name string) string { return enforce + ", dependencies: [{kind: Policy, name: " + name + "}]" }
	exactly := func(object string) string { return swap(configuration("", object), "musthave", "mustonlyhave") }
	removal := swap(configuration("", swap(subscription(""), "ops}", "old}")), "musthave", "mustnothave")
	checkConversions(t, map[string]example{
		"a part in several namespaces": {
			input: policy(enforce, configuration("", subscription("")), configuration("namespaceSelector: {include: ['*']}", swap(channel, ", namespace: ops", ""))), has: informs,
		},
		"a part that a binding enforces": {
			input: enforcing() + named("q", policy("", configuration("", channel))) + swap(everywhere, "subjects", "bindingOverrides: {"+enforce+"}, subjects"), has: informs,
		},
		"a part beside a removal": {input: enforcing() + named("r", policy(enforce, removal, configuration("", channel))) + everywhere, lacks: enforce},
		"a cycle of dependencies": {
			input: policy(waitsFor("q"), configuration("", subscription(""))) + named("q", policy(waitsFor("p"), configuration("", argoCD))) + everywhere, has: informs,
		},
		"two exact lists":                {input: policy(enforce, configuration("", subscription("")), exactly(binding), exactly(swap(binding, "name: g", "name: h"))), has: informs},
		"a rule and taints":              {input: enforcing() + placed("PlacementRule", ""), has: "- operator: Exists"},
		"a rule with names and selector": {input: enforcing() + placed("PlacementRule", "clusters: [{name: a}], clusterSelector: {matchLabels: {b: c}}"), lacks: "matchLabels"},
	})
}

func TestTheOutputWorksAsPrinted(t *testing.T) {
	filed := "name: p, annotations: {policy.open-cluster-management.io/controls: 'A, B'}"
	checkConversions(t, map[string]example{
		"Governance":                {input: swap(enforcing(), "name: p", filed) + everywhere, has: "governance:\n      controls:\n      - A\n      - B\n      enabled: true"},
		"a namespace with no scope": {input: enforcing(swap(binding, "name: b", "name: b, namespace: gone")), lacks: "gone"},
		"a role with no namespace":  {input: enforcing(swap(binding, "ClusterRoleBinding", "RoleBinding")), lacks: "RoleBinding", note: "no namespace"},
		"a plural kind": {
			input: enforcing("{apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, metadata: {name: a}}"),
			has:   "SecurityContextConstraints.security.openshift.io=securitycontextconstraints",
		},
		"the default instance's placement": {
			input: enforcing("{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {name: openshift-gitops, namespace: openshift-gitops}, spec: {nodePlacement: {nodeSelector: {a: b}}}}"),
			lacks: "nodePlacement", note: "the operator overwrites it",
		},
		"the only instance that runs": {
			input: policy(enforce, configuration("", subscription("config: {env: [{name: DISABLE_DEFAULT_ARGOCD_INSTANCE, value: 'true'}]}"), argoCD,
				"{apiVersion: pipelines.openshift.io/v1alpha1, kind: GitopsService, metadata: {name: cluster}, spec: {runOnInfra: true}}")),
			has: "argoCD:\n    name: a",
		},
		"a templated group name":     {input: policy(enforce, operatorPolicy(`operatorGroup: {name: '{{ fromConfigMap "a" "b" "c" }}'}`)), has: enforce},
		"too few arguments":          {input: data(`a: '{{hub fromConfigMap "" "a" hub}}'`), lacks: "ConfigMap", note: "wrong number of args"},
		"bad text around a template": {input: enforcing() + named("r", swap(enforcing(), "namespace: ops", "namespace: 'A_{{hub .ManagedClusterName hub}}'")), note: "Failed: "},
		"an escape":                  {input: data(`a: 'x-{{ "{{name}}" }}'`), has: "a: x-{{name}}", lacks: informs},
		"a label":                    {input: data(`a: '{{hub .ManagedClusterLabels.a hub}}'`), has: enforce, note: "lacks a label"},
		"a refused read in a branch": {input: data(`a: '{{hub if false hub}}{{hub lookup "v1" "Secret" "" "a" hub}}{{hub end hub}}'`), lacks: "ConfigMap", note: "is refused"},
		"the cluster's namespace":    {input: data(`a: '{{hub fromConfigMap .ManagedClusterName "a" "b" hub}}'`), lacks: "ConfigMap", note: "cannot be read"},
		"a computed namespace":       {input: data(`a: '{{hub fromConfigMap (print "a" "b") "a" "b" hub}}'`), has: informs, note: "computes"},
		"an unknown variable":        {input: data(`a: '{{hub .ManagedClusterNamespace hub}}'`), lacks: "ConfigMap", note: "ManagedClusterNamespace"},
		"a claim":                    {input: data(`a: 'x{{- fromClusterClaim "v" | upper }}'`), has: `x{{hub- fromClusterClaim "v" | upper hub}}`, lacks: informs},
		"the cluster's ConfigMap":    {input: data(`a: '{{ fromConfigMap "default" "a" "b" }}'`), lacks: "ConfigMap", note: "managed-cluster"},
		"a template in a template":   {input: data(`a: '{{ fromClusterClaim "{{hub .ManagedClusterName hub}}" }}'`), lacks: "ConfigMap", note: "managed-cluster"},
	})
}

func TestNothingPassesInSilence(t *testing.T) {
	const export = `---
{apiVersion: v1, kind: Namespace, spec: {finalizers: [kubernetes]}, status: {phase: Active}, metadata: {name: team, uid: u,
  labels: {kubernetes.io/metadata.name: team, pod-security.kubernetes.io/audit: restricted, mine: kept}, annotations: {openshift.io/sa.scc.uid-range: "1000"}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, namespace: team, ownerReferences: [{kind: ArgoCD, name: a, controller: true}]}}`
	check := "{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {namespace: ops}, spec: {displayName: GitOps}, status: {phase: Succeeded}}"
	checkConversions(t, map[string]example{
		"inside a value":          {input: data("a: 'https://argocd.<DOMAIN>/x'"), lacks: "ConfigMap", note: "placeholder <DOMAIN>"},
		"a shell's variable":      {input: data("a: 'apps.${CLUSTER}.io'"), lacks: "ConfigMap", note: "placeholder ${CLUSTER}"},
		"a bare variable":         {input: data("a: 'https://$DOMAIN/x'"), lacks: "ConfigMap", note: "placeholder $DOMAIN"},
		"a word for one":          {input: data("a: patch-me-see-overlays, b: REPLACE_WITH_URL"), lacks: "ConfigMap", note: "placeholder REPLACE_WITH_URL"},
		"a script's own variable": {input: data(`a: "DIR=/tmp\ncd ${DIR}"`), has: enforce},
		"an injected bundle": {
			input: swap(data("ca-bundle.crt: one-cluster"), "name: c, namespace: ns", "name: c, namespace: ns, labels: {config.openshift.io/inject-trusted-cabundle: 'true'}"),
			has:   "inject-trusted-cabundle", lacks: "one-cluster",
		},
		"aggregated rules": {
			input: enforcing("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}, aggregationRule: {}, rules: []}"), has: "ClusterRole", lacks: "rules",
		},
		"an export in a Policy": {input: enforcing(swap(argoCD, "ns}", "ns, uid: u}, status: {phase: Available}")), has: "kind: ArgoCD", lacks: "Available"},
		"a missing Placement":   {input: enforcing() + swap(everywhere, "metadata: {name: x}", "metadata: {name: y}"), note: "Not converted: "},
		"in a key":              {input: data("'<TEAM>.policy': a"), lacks: "ConfigMap", note: "a key of data holds the placeholder"},
		"in a script":           {input: data(`a: "set -e\ncd ${HOME}"`), has: informs, note: "may be a placeholder"},
		"no placeholders":       {input: data("a: '<b>bold</b>', b: '(?P<name>.*)', c: '${ARGOCD_ENV_X}'"), has: enforce},
		"a hub template key":    {input: data("'{{hub .ManagedClusterName hub}}': a"), lacks: "ConfigMap", note: "a key of data holds a hub template"},
		"an export":             {input: subscription("") + "\n" + export, has: "metadata:\n        labels:\n          mine: kept\n        name: team\n    syncPolicy", note: "since ArgoCD a made it"},
		"a health check":        {input: policy("", configuration(enforce, subscription("")), swap(configuration(informs, check), "name: c", "name: d")) + everywhere, note: "retire it", noNote: "Not converted"},
		"a hub's object":        {input: enforcing("{apiVersion: apps.open-cluster-management.io/v1beta1, kind: GitOpsCluster, metadata: {name: a}}") + everywhere, note: "of the hub", noNote: "retire"},
		"a binding's enforce":   {input: policy(informs, operatorPolicy("")) + swap(everywhere, "subjects", "bindingOverrides: {remediationAction: enforce}, subjects"), has: informs, noNote: "retire"},
	})
}

func TestPoliciesMergeAndFailAlone(t *testing.T) {
	twin := placedApart("clusterSets: [a]")
	checkConversions(t, map[string]example{
		"equal placements":    {input: enforcing() + named("r", policy(enforce, configuration("", argoCD))) + everywhere + twin, has: "kind: ArgoCD", note: "Policy r: retire it"},
		"an exact repeat":     {input: enforcing() + enforcing(), has: enforce, noNote: "Failed"},
		"one bad Policy":      {input: enforcing() + named("r", policy("", operatorPolicy("versions: ['>=1']"))), has: enforce, note: "Failed: "},
		"an unrendered chart": {input: enforcing() + "---\n" + subscription("channel: '{{ .Values.a }}'"), has: enforce, note: "render it first: helm template"},
		"a bad bystander":     {input: enforcing() + named("r", policy("disabled: maybe")), has: enforce, noNote: "Failed"},
	})
}
