// Package doctor is the command that finds what is wrong with a hub. [Diagnose] is a pure function of what could be read.
package doctor

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Read is the outcome of asking the hub for something.
type Read[T any] struct {
	Value T
	Err   error
}

// Hub is what could be read of a hub.
type Hub struct {
	// OCM and CRDs are the results of the manager's own start-up checks.
	OCM, CRDs error
	Managers  Read[[]appsv1.Deployment]
	// ManagerNamespace is the one whose policies need no binding.
	ManagerNamespace Read[string]
	// AddOn is nil if the ClusterManagementAddOn does not exist.
	AddOn           Read[*addonv1beta1.ClusterManagementAddOn]
	AddOns          Read[[]addonv1beta1.ManagedClusterAddOn]
	Policies        Read[[]v1alpha1.GitOpsPolicy]
	Clusters        Read[[]clusterv1.ManagedCluster]
	Sets            Read[[]clusterv1beta2.ManagedClusterSet]
	Bindings        Read[[]clusterv1beta2.ManagedClusterSetBinding]
	Placements      Read[[]clusterv1beta1.Placement]
	Decisions       Read[[]clusterv1beta1.PlacementDecision]
	ApplicationSets Read[[]ApplicationSet]
	// AgentWorks and InstallWorks name the clusters that have each of the two ManifestWorks.
	AgentWorks, InstallWorks Read[[]string]
	// ArgoCDs has an entry for each namespace with an ApplicationSet that has a [Generator].
	ArgoCDs map[string]ArgoCD
}

// Status is how a check came out.
type Status string

// The statuses. Skipped means that there is nothing to check, and Unknown that it could not be checked.
const (
	OK      Status = "OK"
	Skipped Status = "Skipped"
	Warning Status = "Warning"
	Unknown Status = "Unknown"
	Error   Status = "Error"
)

var bySeverity = []Status{OK, Skipped, Warning, Unknown, Error}

// Report has every check, in a fixed order.
type Report struct {
	Checks []Check `json:"checks"`
}

// Has reports whether any finding has a status.
func (r *Report) Has(status Status) bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool {
		return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Status == status })
	})
}

// Check is one subject, with the worst status of its findings.
type Check struct {
	Name     string    `json:"name"`
	Status   Status    `json:"status"`
	Findings []Finding `json:"findings,omitempty"`
}

// Finding is something to know. Unless it is Skipped, it has a fix.
type Finding struct {
	Status  Status `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Diagnose makes every check whose inputs could be read.
func Diagnose(hub *Hub) *Report {
	report := &Report{}
	for _, check := range []struct {
		name string
		run  func(*Hub) []Finding
	}{
		{"OCM", checkOCM},
		{"CRDs", checkCRDs},
		{"Manager", checkManager},
		{"AddOn", checkAddOn},
		{"Bindings", checkBindings},
		{"Placements", checkPlacements},
		{"ManifestWorks", checkWorks},
		{"ApplicationSets", checkApplicationSets},
	} {
		result := Check{Name: check.name, Status: OK}
		for _, finding := range check.run(hub) {
			if !slices.Contains(result.Findings, finding) {
				result.Findings = append(result.Findings, finding)
			}
			if slices.Index(bySeverity, finding.Status) > slices.Index(bySeverity, result.Status) {
				result.Status = finding.Status
			}
		}
		report.Checks = append(report.Checks, result)
	}
	return report
}

func found(status Status, fix, format string, args ...any) Finding {
	return Finding{Status: status, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// unknown returns a finding for the first of the reads that failed, or nil.
func unknown(errs ...error) []Finding {
	err := cmp.Or(errs...)
	fix := "check the connection to the hub, and run doctor again"
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		fix = "run doctor as a user who has that right"
	case meta.IsNoMatchError(err):
		fix = "install the API that is missing, or check that the kubeconfig's context is the hub"
	}
	return []Finding{found(Unknown, fix, "could not be checked: %v", err)}
}
