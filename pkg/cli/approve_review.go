package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/release"
)

// previewRows is how many clusters a preview shows, unless it is wide.
const previewRows = 20

// minorChannel matches Red Hat's channels that end at one minor version.
var minorChannel = regexp.MustCompile(`^gitops-(\d+\.\d+)$`)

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
	Name      string         `json:"name"`
	Canary    bool           `json:"canary"`
	Installed string         `json:"installedVersion,omitempty"`
	Offered   string         `json:"offeredVersion,omitempty"`
	Effect    approvalEffect `json:"effect"`
	Detail    string         `json:"detail,omitempty"`
}

// reviewApproval says who would move, canaries first. Its error is why the approval could not work.
func reviewApproval(policy *v1alpha1.GitOpsPolicy, targets []v1alpha1.GitOpsTarget, canaries sets.Set[string], version release.Version,
) (approvalReview, error) {
	op := &policy.Spec.Operator
	switch {
	case !policy.Spec.Enforced():
		return approvalReview{}, errors.New("the policy only informs: set remediationAction to enforce first")
	case op.Unwanted():
		return approvalReview{}, errors.New("the policy removes the operator (complianceType is mustnothave)")
	case holdsTemplate(op.MaxVersion):
		return approvalReview{}, errors.New("operator.maxVersion is a template, which this would overwrite: change what the template reads")
	}
	if err := checkReachable(op, version); err != nil {
		return approvalReview{}, err
	}

	review := approvalReview{
		Policy: policyRef(policy).String(), Version: version.String(), Clusters: make([]approvalCluster, len(targets)),
		AlreadyApproved: op.UpgradeApproval == v1alpha1.UpgradeAutomatic && op.MaxVersion == version.String(),
		Change: v1alpha1.GitOpsPolicy{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsPolicy"},
			ObjectMeta: metav1.ObjectMeta{Namespace: policy.Namespace, Name: policy.Name},
		},
	}
	review.Change.Spec.Operator = v1alpha1.OperatorSpec{UpgradeApproval: v1alpha1.UpgradeAutomatic, MaxVersion: version.String()}
	for i := range targets {
		s := summariseCluster(&targets[i])
		c := approvalCluster{Name: s.Name, Canary: canaries.Has(s.Name), Installed: s.Installed, Offered: s.Offered}
		c.Effect, c.Detail = effectOn(op, &targets[i], version)
		review.Clusters[i] = c
	}
	slices.SortFunc(review.Clusters, func(a, b approvalCluster) int {
		return cmp.Or(cmp.Compare(a.turn(), b.turn()), cmp.Compare(a.Name, b.Name))
	})
	if len(targets) > 0 && review.count(effectCannot) == len(targets) {
		return approvalReview{}, fmt.Errorf("no cluster could take it; %s: %s", review.Clusters[0].Name, review.Clusters[0].Detail)
	}
	review.Warnings = append(review.warnings(policy, version), sourceWarnings(policy)...)
	return review, nil
}

func holdsTemplate(value string) bool { return strings.Contains(value, "{{") }

// checkReachable says what in a spec rules a version out. Templates are judged once they are resolved.
func checkReachable(op *v1alpha1.OperatorSpec, version release.Version) error {
	if m := minorChannel.FindStringSubmatch(op.Channel); m != nil {
		later, err := semver.NewConstraint(">" + m[1])
		if asked, askedErr := semver.NewVersion(strings.Split(version.String(), "-")[0]); err == nil && askedErr == nil && later.Check(asked) {
			return fmt.Errorf("channel %s ends at %s.x: change operator.channel first", op.Channel, m[1])
		}
	}
	if start, err := release.FromCSV(op.StartingCSV); err == nil && !start.Within(version) {
		return fmt.Errorf("operator.startingCSV is the newer %s, so a new cluster could install nothing", start)
	}
	if slices.ContainsFunc(op.Versions, holdsTemplate) || holdsTemplate(op.StartingCSV) {
		return nil
	}
	limits, err := release.NewLimits(op.Versions, op.StartingCSV, "")
	if err != nil {
		return fmt.Errorf("correct operator.versions: %w", err)
	}
	if !limits.AllowsVersion(version) {
		return fmt.Errorf("operator.versions allows only %s: add the version there first", limits)
	}
	return nil
}

func effectOn(policy *v1alpha1.OperatorSpec, target *v1alpha1.GitOpsTarget, version release.Version) (approvalEffect, string) {
	op := resolvedLimits(*policy, target.Spec.Install)
	s := summariseCluster(target)
	// Text that is no version reads as none.
	installed, _ := release.Parse(s.Installed)
	offered, _ := release.Parse(s.Offered)
	offeredOne := offered.Compare(installed) > 0
	limits, limitsErr := release.NewLimits(op.Versions, op.StartingCSV, version.String())

	switch unreachable := checkReachable(&op, version); {
	case !installed.Within(version):
		return effectCannot, fmt.Sprintf("it runs the newer %s, and nothing is ever downgraded", installed)
	case installed.Compare(version) >= 0 && (!offeredOne || !offered.Within(version)):
		return effectThere, ""
	case unreachable != nil:
		return effectCannot, unreachable.Error()
	case limitsErr != nil || s.Stalled || s.Compliant == v1alpha1.ComplianceUnknown:
		return effectLater, s.Reason + ": " + s.Message
	case installed.IsZero():
		return effectLater, "it has no operator yet"
	case !offeredOne:
		return effectLater, "its catalog offers no upgrade yet"
	case limits.AllowsVersion(offered):
		return effectMoves, ""
	case op.AllowReinstall:
		return effectMoves, "by a reinstall, if its catalog has an allowed version"
	}
	return effectCannot, fmt.Sprintf("OLM's next step is %s, and the policy would allow %s: allow that step, or set operator.allowReinstall", offered, limits)
}

// resolvedLimits fills a policy's templated limits from what a cluster was given. The others stay,
// since the cluster may still hold an older spec.
func resolvedLimits(op v1alpha1.OperatorSpec, given *v1alpha1.GitOpsInstallSpec) v1alpha1.OperatorSpec {
	if given == nil {
		return op
	}
	if holdsTemplate(op.Channel) {
		op.Channel = given.Operator.Channel
	}
	if holdsTemplate(op.StartingCSV) {
		op.StartingCSV = given.Operator.StartingCSV
	}
	if slices.ContainsFunc(op.Versions, holdsTemplate) {
		op.Versions = given.Operator.Versions
	}
	return op
}

func (c approvalCluster) turn() int {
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

// warnings lists what would delay the move, or surprise.
func (r *approvalReview) warnings(policy *v1alpha1.GitOpsPolicy, version release.Version) []string {
	var warnings []string
	warn := func(applies bool, format string, args ...any) {
		if applies {
			warnings = append(warnings, clean(fmt.Sprintf(format, args...)))
		}
	}
	seen := slices.ContainsFunc(r.Clusters, func(c approvalCluster) bool { return c.Installed == r.Version || c.Offered == r.Version })
	warn(!seen, "no cluster runs or is offered %s yet: check the number, since every upgrade up to it will be approved", version)
	warn(policy.Status.ObservedGeneration != policy.Generation, "the manager has not yet seen the policy's last edit, so this preview may be out of date")
	warn(len(policy.Spec.MaintenanceWindows) > 0, "each cluster waits for its maintenance window")
	rollout := policy.Spec.Rollout
	if rollout == nil {
		warn(r.count(effectMoves) > 1, "the policy has no rollout, so all clusters move at once")
		return warnings
	}
	warn(rollout.Paused, "the rollout is paused, so no cluster moves until it is resumed")
	if status := policy.Status.Rollout; status != nil {
		warn(status.State == v1alpha1.RolloutHalted, "the rollout is halted: %s", status.Message)
	}
	if source, promotes := policy.Source(); promotes {
		warn(version.Compare(promotedVersion(policy, policy.Spec.Operator.Track())) > 0, "no cluster takes %s until it is promoted from %s", version, source)
	}
	return warnings
}

// promotedVersion returns the highest version that promoteFrom has let through, if any.
func promotedVersion(policy *v1alpha1.GitOpsPolicy, track v1alpha1.Track) release.Version {
	var version release.Version
	if policy.Status.Rollout != nil {
		for _, promoted := range policy.Status.Rollout.Promoted {
			if promoted.Track == track {
				version, _ = release.Parse(promoted.Version)
			}
		}
	}
	return version
}

func (r *approvalReview) write(w io.Writer, wide bool) {
	printf(w, "%d of %d clusters would move towards %s.\n", r.count(effectMoves), len(r.Clusters), r.Version)
	shown := r.Clusters
	if !wide {
		shown = shown[:min(len(shown), previewRows)]
	}
	rows := [][]string{{"CLUSTER", "CANARY", "INSTALLED", "OFFERED", "EFFECT", "DETAIL"}}
	for _, c := range shown {
		rows = append(rows, []string{c.Name, fmt.Sprint(c.Canary), c.Installed, c.Offered, string(c.Effect), c.Detail})
	}
	if len(shown) > 0 {
		printTable(w, rows)
	}
	if more := len(r.Clusters) - len(shown); more > 0 {
		printf(w, "... and %d more; -o wide shows all\n", more)
	}
	for _, warning := range r.Warnings {
		printf(w, "warning: %s\n", warning)
	}
}
