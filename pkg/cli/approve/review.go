package approve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// previewRows is how many clusters a preview shows, unless it is wide.
const previewRows = 20

// approvalEffect is what an approval does to one cluster.
type approvalEffect string

const (
	effectMoves approvalEffect = "Moves"
	// effectLater is for a cluster that may move once something else has happened.
	effectLater  approvalEffect = "Later"
	effectCannot approvalEffect = "Cannot"
	effectThere  approvalEffect = "AlreadyThere"
)

// approvalReview is the answer of approve.
type approvalReview struct {
	Policy          string                `json:"policy"`
	Version         string                `json:"version"`
	AlreadyApproved bool                  `json:"alreadyApproved"`
	Applied         bool                  `json:"applied"`
	Clusters        []approvalCluster     `json:"clusters"`
	Warnings        []string              `json:"warnings,omitempty"`
	Change          v1alpha1.GitOpsPolicy `json:"change"`
}

type approvalCluster struct {
	Name      string `json:"name"`
	Canary    bool   `json:"canary"`
	Installed string `json:"installedVersion,omitempty"`
	Offered   string `json:"offeredVersion,omitempty"`
	// Destination is where the approval lets the cluster go, once that version has been promoted, if the policy promotes.
	Destination string         `json:"destinationVersion,omitempty"`
	Effect      approvalEffect `json:"effect"`
	Detail      string         `json:"detail,omitempty"`
	// hasVersion means that the cluster runs the approved version, or that its channel has it.
	hasVersion bool
}

// approve makes the edit that approves a version.
func approve(op *v1alpha1.OperatorSpec, version operatorversion.Version) {
	op.UpgradeApproval, op.MaxVersion = v1alpha1.UpgradeAutomatic, version.String()
}

// propose returns the approval as a proposal for plan. Its error is why the policy rules the approval out.
func propose(policy *v1alpha1.GitOpsPolicy, version operatorversion.Version) (*plan.Proposal, error) {
	op := &policy.Spec.Operator
	switch {
	case !policy.Spec.Enforced():
		return nil, errors.New("the policy only informs: set remediationAction to enforce first")
	case op.Unwanted():
		return nil, errors.New("the policy removes the operator (complianceType is mustnothave)")
	case op.HandedBack():
		return nil, errors.New("the policy leaves the operator alone (managementState is Unmanaged)")
	case channels.IsTemplate(op.MaxVersion):
		return nil, errors.New("operator.maxVersion is a template, which this would overwrite: change what the template reads")
	}
	if err := checkReachable(op, version); err != nil {
		return nil, err
	}
	approved := policy.DeepCopy()
	approve(&approved.Spec.Operator, version)
	return &plan.Proposal{Policies: map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy{attachment.Ref(policy): approved}}, nil
}

// reviewApproval says who would move under the proposal, canaries first. Its error is why no cluster could.
func reviewApproval(p preview, policy *v1alpha1.GitOpsPolicy, version operatorversion.Version) (approvalReview, error) {
	upgrades, failures := p.upgrades, p.failures
	if len(upgrades) == 0 && len(failures) > 0 {
		return approvalReview{}, errors.New(failures[0].Message)
	}
	canaries, err := metav1.LabelSelectorAsSelector(cmp.Or(policy.Spec.Rollout, &v1alpha1.Rollout{}).Canaries)
	if err != nil {
		return approvalReview{}, fmt.Errorf("correct rollout.canaries: %w", err)
	}
	op := &policy.Spec.Operator
	review := approvalReview{
		Policy: attachment.Ref(policy).String(), Version: version.String(), Clusters: make([]approvalCluster, len(upgrades)),
		AlreadyApproved: op.UpgradeApproval == v1alpha1.UpgradeAutomatic && op.MaxVersion == version.String(),
		Change: v1alpha1.GitOpsPolicy{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsPolicy"},
			ObjectMeta: metav1.ObjectMeta{Namespace: policy.Namespace, Name: policy.Name},
		},
	}
	approve(&review.Change.Spec.Operator, version)
	for i := range upgrades {
		review.Clusters[i] = effectOn(&upgrades[i], version)
		review.Clusters[i].Canary = upgrades[i].Labels != nil && canaries.Matches(labels.Set(upgrades[i].Labels))
	}
	slices.SortFunc(review.Clusters, func(a, b approvalCluster) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name))
	})
	if len(upgrades) > 0 && review.count(effectCannot) == len(upgrades) {
		return approvalReview{}, fmt.Errorf("no cluster could take it; %s: %s", review.Clusters[0].Name, review.Clusters[0].Detail)
	}
	review.Warnings = slices.Concat(review.warnings(policy, version), sourceWarnings(policy), p.notes)
	return review, nil
}

// checkReachable says what in a spec rules a version out. It skips templates, which are checked once they are resolved.
func checkReachable(op *v1alpha1.OperatorSpec, version operatorversion.Version) error {
	if name := channels.NameOf(op.Channel); name.EndsBefore(version) {
		return fmt.Errorf("channel %s ends at %s.x: change operator.channel first", op.Channel, name.Minor())
	}
	if start, err := operatorversion.FromCSV(op.StartingCSV); err == nil && !start.Within(version) {
		return fmt.Errorf("operator.startingCSV is the newer %s, so a new cluster could install nothing", start)
	}
	if slices.ContainsFunc(op.Versions, channels.IsTemplate) || channels.IsTemplate(op.StartingCSV) {
		return nil
	}
	limits, err := operatorversion.NewLimits(op.Versions, op.StartingCSV, "")
	if err != nil {
		return fmt.Errorf("correct operator.versions: %w", err)
	}
	if !limits.AllowsVersion(version) {
		return fmt.Errorf("operator.versions allows only %s: add the version there first", limits)
	}
	return nil
}

// rank orders the clusters of a preview.
func (c approvalCluster) rank() int {
	if c.Canary && c.Effect != effectThere {
		return -1
	}
	return slices.Index([]approvalEffect{effectMoves, effectLater, effectCannot, effectThere}, c.Effect)
}

func (r *approvalReview) count(effect approvalEffect) int {
	count := 0
	for _, c := range r.Clusters {
		if c.Effect == effect {
			count++
		}
	}
	return count
}

// warnings lists what would delay the upgrade, or what the user may not expect.
func (r *approvalReview) warnings(policy *v1alpha1.GitOpsPolicy, version operatorversion.Version) []string {
	var warnings []string
	warn := func(applies bool, format string, args ...any) {
		if applies {
			warnings = append(warnings, output.Clean(fmt.Sprintf(format, args...)))
		}
	}
	seen := slices.ContainsFunc(r.Clusters, func(c approvalCluster) bool { return c.hasVersion })
	warn(!seen, "no cluster runs %s, or reports it in its catalog: check the number, since every upgrade up to it will be approved", version)
	warn(policy.Status.ObservedGeneration != policy.Generation, "the manager has not yet seen the policy's last edit, so this preview may be out of date")
	warn(len(policy.Spec.MaintenanceWindows) > 0, "each cluster waits for its maintenance window")
	rules := policy.Spec.Rollout
	if rules == nil {
		warn(r.count(effectMoves) > 1, "the policy has no rollout, so all clusters move at once")
		return warnings
	}
	warn(rules.Paused, "the rollout is paused, so no cluster moves until it is resumed")
	if status := policy.Status.Rollout; status != nil {
		warn(status.State == v1alpha1.RolloutHalted, "the rollout is halted: %s", status.Message)
	}
	if source, promotes := policy.Source(); promotes {
		warn(version.Compare(rollout.PromotedVersion(policy, policy.Spec.Operator.Track())) > 0, "no cluster takes %s until it is promoted from %s", version, source)
	}
	return warnings
}

func (r *approvalReview) write(w io.Writer, wide bool) {
	output.Printf(w, "%d of %d clusters would move towards %s.\n", r.count(effectMoves), len(r.Clusters), r.Version)
	shown := r.Clusters
	if !wide {
		shown = shown[:min(len(shown), previewRows)]
	}
	rows := [][]string{{"CLUSTER", "CANARY", "INSTALLED", "DESTINATION", "OFFERED", "EFFECT", "DETAIL"}}
	for _, c := range shown {
		rows = append(rows, []string{c.Name, fmt.Sprint(c.Canary), c.Installed, c.Destination, c.Offered, string(c.Effect), c.Detail})
	}
	if len(shown) > 0 {
		output.Table(w, rows)
	}
	if more := len(r.Clusters) - len(shown); more > 0 {
		output.Printf(w, "... and %d more; -o wide shows all\n", more)
	}
	for _, warning := range r.Warnings {
		output.Printf(w, "warning: %s\n", output.Clean(warning))
	}
}
