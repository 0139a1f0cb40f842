package approve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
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
	Policy          string                   `json:"policy"`
	Version         string                   `json:"version,omitempty"`
	Stage           string                   `json:"stage,omitempty"`
	AlreadyApproved bool                     `json:"alreadyApproved"`
	Applied         bool                     `json:"applied"`
	Clusters        []approvalCluster        `json:"clusters"`
	Warnings        []string                 `json:"warnings,omitempty"`
	Approval        *v1alpha1.GitOpsApproval `json:"approval"`
	// Change is the edit of an Automatic policy.
	Change *v1alpha1.GitOpsPolicy `json:"change,omitempty"`

	// exists means that the hub already has the approval.
	exists bool
	// summary is the preview of a sign-off.
	summary []string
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

// propose returns the approval of a version as a proposal for plan, and its review without the clusters.
func propose(policy *v1alpha1.GitOpsPolicy, asked v1alpha1.GitOpsApprovalSpec, hub known) (*plan.Proposal, *approvalReview, error) {
	asked.RecordOnly = policy.Spec.Operator.UpgradeApproval == v1alpha1.UpgradeAutomatic
	review, err := newReview(policy, asked, hub)
	if err != nil {
		return nil, nil, err
	}
	approved := policy.DeepCopy()
	if op := &approved.Spec.Operator; asked.RecordOnly {
		review.AlreadyApproved, op.MaxVersion = review.exists && op.MaxVersion == asked.Version, asked.Version
		review.Change = &v1alpha1.GitOpsPolicy{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsPolicy"},
			ObjectMeta: metav1.ObjectMeta{Namespace: policy.Namespace, Name: policy.Name},
		}
		review.Change.Spec.Operator = v1alpha1.OperatorSpec{UpgradeApproval: op.UpgradeApproval, MaxVersion: op.MaxVersion}
	}
	version := approval.VersionOf(review.Approval)
	if err := cmp.Or(checkPolicy(policy, version, hub), checkReachable(&approved.Spec.Operator, version)); err != nil {
		return nil, nil, refusal{err}
	}
	ref := attachment.Ref(policy)
	return &plan.Proposal{
		Policies:  map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy{ref: approved},
		Approvals: map[v1alpha1.PolicyReference][]*v1alpha1.GitOpsApproval{ref: {review.Approval}},
	}, review, nil
}

// checkPolicy says why a policy, or another approval, keeps the approval of a version from having its effect.
func checkPolicy(policy *v1alpha1.GitOpsPolicy, version operatorversion.Version, hub known) error {
	op := &policy.Spec.Operator
	automatic := op.UpgradeApproval == v1alpha1.UpgradeAutomatic
	switch {
	case !policy.Spec.Enforced():
		return errors.New("the policy only informs: set remediationAction to enforce first")
	case op.Unwanted():
		return errors.New("the policy removes the operator (complianceType is mustnothave)")
	case op.HandedBack():
		return errors.New("the policy leaves the operator alone (managementState is Unmanaged)")
	case automatic && channels.IsTemplate(op.MaxVersion):
		return errors.New("operator.maxVersion is a template, which this would overwrite: change what the template reads")
	}
	if newer := approval.NewerThan(version.String(), approval.NewSet(hub.approvals).Versions(op)); newer != "" {
		return fmt.Errorf("the newer %s is approved: delete its GitOpsApproval first", newer)
	}
	return nil
}

// addPreview says who would move, canaries first. It refuses the approval if no cluster could.
func (r *approvalReview) addPreview(p preview, policy *v1alpha1.GitOpsPolicy, now time.Time) error {
	upgrades, version := p.upgrades, approval.VersionOf(r.Approval)
	if len(upgrades) == 0 && len(p.failures) > 0 {
		return refusal{errors.New(p.failures[0].Message)}
	}
	canaries, err := metav1.LabelSelectorAsSelector(cmp.Or(policy.Spec.Rollout, &v1alpha1.Rollout{}).Canaries)
	if err != nil {
		return refusal{fmt.Errorf("correct rollout.canaries: %w", err)}
	}
	for i := range upgrades {
		c := effectOn(&upgrades[i], version)
		c.Canary = upgrades[i].Labels != nil && canaries.Matches(labels.Set(upgrades[i].Labels))
		r.Clusters = append(r.Clusters, c)
	}
	slices.SortFunc(r.Clusters, func(a, b approvalCluster) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name))
	})
	if len(upgrades) > 0 && r.count(effectCannot) == len(upgrades) {
		return refusal{fmt.Errorf("no cluster could take it; %s: %s", r.Clusters[0].Name, r.Clusters[0].Detail)}
	}
	r.warnOfVersion(policy, version, now)
	if r.Change != nil {
		r.Warnings = append(r.Warnings, sourceWarnings(policy)...)
	}
	r.Warnings = append(r.Warnings, p.notes...)
	return nil
}

// checkReachable says what in a spec rules a version out. It skips templates, which are checked once they are resolved.
func checkReachable(op *v1alpha1.OperatorSpec, version operatorversion.Version) error {
	if name := channels.NameOf(op.Channel); name.EndsBefore(version) {
		return fmt.Errorf("channel %s ends at %s.x: change operator.channel first", op.Channel, name.Minor())
	}
	if start, err := operatorversion.FromCSV(op.StartingCSV); err == nil && !start.Within(version) {
		return fmt.Errorf("operator.startingCSV is the newer %s, so a new cluster could install nothing", start)
	}
	return approval.CheckVersion(op, version.String())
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

func (r *approvalReview) warn(applies bool, format string, args ...any) {
	if applies {
		r.Warnings = append(r.Warnings, output.Clean(fmt.Sprintf(format, args...)))
	}
}

// warnOfVersion lists what would delay an upgrade, or what the user may not expect.
func (r *approvalReview) warnOfVersion(policy *v1alpha1.GitOpsPolicy, version operatorversion.Version, now time.Time) {
	risk := "no cluster moves until it does"
	if r.Change != nil {
		risk = "every upgrade up to it will be approved"
	}
	seen := slices.ContainsFunc(r.Clusters, func(c approvalCluster) bool { return c.hasVersion })
	r.warn(!seen && len(r.Clusters) > 0, "no cluster runs %s, or reports it in its catalog: check the number, since %s", version, risk)
	r.warn(policy.Status.ObservedGeneration != policy.Generation, "the manager has not yet seen the policy's last edit, so this preview may be out of date")
	r.warn(len(policy.Spec.MaintenanceWindows) > 0, "each cluster waits for its maintenance window")
	for _, f := range policy.Spec.Freezes {
		r.warn(f.ActiveAt(now) && !slices.Contains(r.Approval.Spec.OverrideFreezes, f.Name),
			"freeze %s holds its clusters until %s, unless you add --override-freeze %[1]s", f.Name, f.End.UTC().Format(time.RFC3339))
	}
	r.warn(policy.Spec.Rollout == nil && r.count(effectMoves) > 1, "the policy has no rollout, so all clusters move at once")
	r.warnOfRollout(policy)
	if source, promotes := policy.Source(); promotes {
		r.warn(version.Compare(rollout.PromotedVersion(policy, policy.Spec.Operator.Track())) > 0, "no cluster takes %s until it is promoted from %s", version, source)
	}
}

// warnOfRollout adds the warnings that hold for any approval.
func (r *approvalReview) warnOfRollout(policy *v1alpha1.GitOpsPolicy) {
	r.warn(len(r.Approval.Spec.OverrideFreezes) > 0, "a cluster that takes this during the freeze also takes any other edit that the freeze has held back")
	if rules := policy.Spec.Rollout; rules != nil {
		r.warn(rules.Paused, "the rollout is paused, so no cluster moves until it is resumed")
		if status := policy.Status.Rollout; status != nil {
			r.warn(status.State == v1alpha1.RolloutHalted, "the rollout is halted: %s", status.Message)
		}
	}
}

// writeObjects writes the approval, and any edit of the policy, as YAML.
func (r *approvalReview) writeObjects(w io.Writer) error {
	asYAML := output.YAML
	if r.Change != nil {
		if err := asYAML.Print(w, r.Change, nil); err != nil {
			return err
		}
		output.Printf(w, "---\n")
	}
	return asYAML.Print(w, r.Approval, nil)
}

func (r *approvalReview) write(w io.Writer, wide bool) {
	for _, line := range r.summary {
		output.Printf(w, "%s\n", output.Clean(line))
	}
	if r.Version != "" {
		r.writeClusters(w, wide)
	}
	for _, warning := range r.Warnings {
		output.Printf(w, "warning: %s\n", output.Clean(warning))
	}
}

func (r *approvalReview) writeClusters(w io.Writer, wide bool) {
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
}
