package importer

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Attachment is an entry of the chart's placements.
type Attachment struct {
	// Policy is the name of a GitOpsPolicy in the Placement's namespace.
	Policy     string     `json:"policy"`
	Governance Governance `json:"governance"`
}

// Governance has the settings with which the chart shows a Placement's clusters in ACM's Governance view.
type Governance struct {
	Enabled    bool              `json:"enabled"`
	Severity   v1alpha1.Severity `json:"severity,omitempty"`
	Standards  []string          `json:"standards,omitempty"`
	Categories []string          `json:"categories,omitempty"`
	Controls   []string          `json:"controls,omitempty"`
}

// governance keeps the clusters in the Governance view, under what the group's Policies were filed under.
func (c *conversion) governance() Governance {
	terms := func(annotation string) (all []string) {
		for _, p := range c.group {
			for term := range strings.SplitSeq(textAt(p.annotations, policyGroup+"/"+annotation), ",") {
				if term = strings.TrimSpace(term); term != "" && !slices.Contains(all, term) {
					all = append(all, term)
				}
			}
		}
		return all
	}
	return Governance{Enabled: true, Severity: c.spec.Severity, Standards: terms("standards"), Categories: terms("categories"), Controls: terms("controls")}
}

const (
	placementsHead = `installStrategy: Placements
# This turns off the chart's own dev and prod. Remove it if you use the chart's environments.
environments: []
`
	kindsHead = "# This list replaces the chart's. If you have allowed other kinds, add them.\n"
)

// Values returns the chart's values that attach the Placements and allow the objects' kinds, or nil if none are needed.
// The ClusterManagementAddOn belongs to the chart, so an upgrade would undo a patch to it.
func (r *Result) Values() (values []byte, err error) {
	add := func(head string, section object) {
		encoded, encodeErr := yaml.Marshal(section)
		if values = slices.Concat(values, []byte(head), encoded); encodeErr != nil {
			err = fmt.Errorf("encoding the chart's values: %w", encodeErr)
		}
	}
	if len(r.Attachments) > 0 {
		placements := map[string]Attachment{}
		for key, attachment := range r.Attachments {
			placements[key.String()] = attachment
		}
		add(placementsHead, object{"placements": placements})
	}
	if allowed := slices.Concat(defaultKinds, r.Kinds); len(r.Kinds) > 0 {
		add(kindsHead, object{"objects": object{"allowedKinds": strings.Split(allowed.String(), ",")}})
	}
	return values, err
}
