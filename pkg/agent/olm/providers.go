package olm

import (
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/ownerutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const communityPackage = "argocd-operator"

// provider is another install of an operator for the same CRDs.
type provider struct {
	description string
	// pkg is empty for an operator that was installed without OLM.
	pkg string
}

// providers returns every other operator for the ArgoCD kind, however it was installed.
func (s *decider) providers() []provider {
	packages := []string{v1alpha1.DefaultPackage, communityPackage}
	var found []provider
	for _, extension := range s.Extensions {
		if pkg := extension.Spec.Source.Catalog.PackageName; pkg == s.pkg || slices.Contains(packages, pkg) {
			found = append(found, provider{"OLM v1's ClusterExtension " + extension.Name, pkg})
		}
	}
	others := sliceutil.Filter(packages, func(pkg string) bool { return pkg != s.pkg })
	for _, pkg := range others {
		for _, sub := range subscriptionsOf(pkg, s.Subscriptions) {
			found = append(found, provider{"Subscription " + name(sub), pkg})
		}
	}
	for _, csv := range s.CSVs {
		b := bundleOf(csv)
		servesArgoCD := slices.ContainsFunc(b.provides, func(api propertyValue) bool { return api.Group == "argoproj.io" && api.Kind == "ArgoCD" })
		if !csv.IsCopied() && !s.hasCSV(csv.Name) && (servesArgoCD || slices.ContainsFunc(others, func(pkg string) bool { return b.belongsTo(pkg, nil) })) {
			found = append(found, provider{"CSV " + name(csv), b.pkg})
		}
	}
	for _, deployment := range sliceutil.Filter(s.Deployments, RunsOperator) {
		found = append(found, provider{description: "Deployment " + name(deployment)})
	}
	return found
}

// RunsOperator reports whether a Deployment runs OpenShift GitOps or the community operator without OLM. It matches
// the names and labels of their upstream manifests, and of charts made from those.
func RunsOperator(deployment *metav1.PartialObjectMetadata) bool {
	if deployment.Labels[ownerutil.OwnerKey] != "" || ownerutil.IsOwnedByKind(deployment, operatorsv1alpha1.ClusterServiceVersionKind) ||
		ownerutil.IsOwnedByKind(deployment, "ArgoCD") {
		return false
	}
	called := []string{strings.TrimSuffix(deployment.Name, "-controller-manager"), deployment.Labels["control-plane"], deployment.Labels["app.kubernetes.io/name"]}
	return slices.ContainsFunc(called, func(name string) bool {
		return strings.HasSuffix(name, communityPackage) || strings.HasSuffix(name, v1alpha1.DefaultPackage) || name == "gitops-operator"
	})
}

func describeProviders(providers []provider) string {
	descriptions := make([]string, len(providers))
	for i, p := range providers {
		descriptions[i] = p.description
	}
	return text.List(descriptions)
}

// NeedsDeployments reports whether a decision needs the snapshot's Deployments. It does for a removal, and while the
// package has neither a CSV nor an approved plan for one.
func NeedsDeployments(spec *v1alpha1.GitOpsInstallSpec, snapshot *Snapshot) bool {
	s, _ := newDecider(spec, snapshot)
	return s.op.Unwanted() || len(s.csvs) == 0 && !s.op.HandedBack() && !s.planRunning()
}

// ProvidedByAnother reports whether the operator is not installed because something else provides it.
// The policy then applies to nothing on the cluster.
func ProvidedByAnother(spec *v1alpha1.GitOpsInstallSpec, snapshot *Snapshot) bool {
	s, _ := newDecider(spec, snapshot)
	return s.otherProvider() != nil
}

func (s *decider) otherProvider() *action.Finding {
	if len(s.csvs) > 0 || s.op.Unwanted() || s.op.HandedBack() {
		return nil
	}
	providers := s.providers()
	if len(providers) == 0 {
		return nil
	}
	return new(action.NewFinding(action.Blocked, v1alpha1.ReasonRivalOwner,
		"package %s is not installed, because %s already provides an operator for the same CRDs; uninstall that but keep its CRDs, or take the cluster out of the policy",
		s.pkg, describeProviders(providers)))
}

// stopForOtherProvider keeps the agent from installing a second operator.
func (s *decider) stopForOtherProvider() bool {
	finding := s.otherProvider()
	if finding != nil {
		s.decision.Report(operatorReady, *finding)
	}
	return finding != nil
}
