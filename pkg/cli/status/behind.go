package status

import (
	"cmp"
	"slices"
	"strconv"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

const (
	// ACM gives each OpenShift cluster this claim, and copies it to this label.
	openShiftClaim = "version.openshift.io"
	openShiftLabel = "openshiftVersion"
	// behindColumns is the number of columns in a table that is not wide.
	behindColumns = 9
)

// behindReport is the answer of report.
type behindReport struct {
	Clusters []behindCluster `json:"clusters"`
}

type behindCluster struct {
	Name      string              `json:"name"`
	Policy    string              `json:"policy,omitempty"`
	Compliant v1alpha1.Compliance `json:"compliant"`
	OpenShift string              `json:"openShiftVersion,omitempty"`
	Installed string              `json:"installedVersion,omitempty"`
	Channel   string              `json:"channel,omitempty"`
	// Behind is absent if the cluster has no operator, or cannot list its catalog.
	Behind          v1alpha1.CatalogLag `json:"behind,omitzero"`
	MinVersion      string              `json:"minVersion,omitempty"`
	BelowMinVersion bool                `json:"belowMinVersion,omitempty"`
	Deprecation     string              `json:"deprecation,omitempty"`
	// HeldBy is what why says.
	HeldBy chainCause `json:"heldBy,omitzero"`
}

// reportBehind lists the clusters that are furthest behind first.
func reportBehind(chains []*clusterChain, plugin string) behindReport {
	report := behindReport{Clusters: make([]behindCluster, len(chains))}
	for i, chain := range chains {
		s, target := SummariseCluster(chain.target), chain.target
		c := behindCluster{
			Name: s.Name, Policy: s.Policy, Compliant: s.Compliant, OpenShift: openShiftVersion(chain.cluster), Installed: s.Installed, Channel: s.Channel,
			Behind: target.Status.Behind, MinVersion: target.Spec.MinVersion, Deprecation: output.Clean(target.Status.Deprecation),
			BelowMinVersion: operatorversion.BelowMinimum(s.Installed, target.Spec.MinVersion), HeldBy: explainCluster(chain, plugin).chainCause,
		}
		if chain.noManager != nil {
			c.Compliant = v1alpha1.ComplianceUnknown
		}
		if c.HeldBy == (chainCause{}) && c.Behind.Patches+c.Behind.Minors > 0 {
			c.HeldBy = chainCause{stagePolicy, reasonEndOfChannel, "channel " + c.Channel + " has nothing newer", "change operator.channel; the catalog's newest is " + s.NewestChannel}
		}
		report.Clusters[i] = c
	}
	slices.SortFunc(report.Clusters, func(a, b behindCluster) int {
		return cmp.Or(cmp.Compare(b.Behind.Minors, a.Behind.Minors), cmp.Compare(b.Behind.Patches, a.Behind.Patches), cmp.Compare(a.Name, b.Name))
	})
	return report
}

func openShiftVersion(cluster *clusterv1.ManagedCluster) string {
	for _, claim := range cluster.Status.ClusterClaims {
		if claim.Name == openShiftClaim {
			return output.Clean(claim.Value)
		}
	}
	return cluster.Labels[openShiftLabel]
}

func (r behindReport) rows() [][]string {
	rows := [][]string{{
		"CLUSTER", "OPENSHIFT", "GITOPS", "CHANNEL", "PATCHES BEHIND", "MINORS BEHIND", "DEPRECATED", "STATE", "HELD BY",
		"POLICY", "NEWEST", "MIN VERSION", "DEPRECATION", "MESSAGE",
	}}
	for _, c := range r.Clusters {
		patches, minors := "unknown", "unknown"
		if c.Behind.NewestVersion != "" {
			patches, minors = strconv.Itoa(int(c.Behind.Patches)), strconv.Itoa(int(c.Behind.Minors))
		}
		state := string(c.Compliant)
		if c.BelowMinVersion {
			state += "," + v1alpha1.ReasonBelowMinVersion
		}
		rows = append(rows, []string{
			c.Name, c.OpenShift, c.Installed, c.Channel, patches, minors, strconv.FormatBool(c.Deprecation != ""), state, c.HeldBy.Reason,
			c.Policy, c.Behind.NewestVersion, c.MinVersion, c.Deprecation, c.HeldBy.Message,
		})
	}
	return rows
}
