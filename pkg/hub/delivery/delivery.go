// Package delivery decides how a cluster's GitOpsInstall gets from its GitOpsTarget into a
// ManifestWork. That work holds nothing else, so an edit of a policy is one small write, and no
// fault in the agent's own work can keep a withdrawal from the cluster.
//
// It only copies the target, so neither a restart nor a retry can hand a change to a cluster that
// is waiting for its turn.
package delivery

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hubnotice"
)

const (
	// WorkName is the name of the GitOpsInstall's ManifestWork in each cluster's namespace.
	WorkName = v1alpha1.AddOnName + "-install"
	// WorkLabel marks that work, with the value "install". It must not have OCM's label for an
	// add-on's works: addon-framework would merge it into the agent's.
	WorkLabel = v1alpha1.Group + "/work"

	installKind = "GitOpsInstall"
	// On a hub that manages itself, ACM would back up the GitOpsInstall, and restore it over that of the standby hub.
	excludeFromBackupLabel = "velero.io/exclude-from-backup"
)

var addOnKind = schema.GroupVersion(addonv1beta1.GroupVersion).WithKind("ManagedClusterAddOn")

// Cluster is what the hub has for one cluster.
type Cluster struct {
	// AddOn is never nil.
	AddOn *addonv1beta1.ManagedClusterAddOn
	// Target is nil if there is none.
	Target *v1alpha1.GitOpsTarget
	// InstallWork is nil if there is none. It may belong to an earlier add-on.
	InstallWork *workv1.ManifestWork
	// AgentWorks are the works that addon-framework has made for the add-on.
	AgentWorks []*workv1.ManifestWork
	// WatchFeedback means that the hub lets a work ask for feedback as it changes.
	WatchFeedback bool
}

// Write is a ManifestWork to create or to change.
type Write struct {
	// Work is what the work should be.
	Work *workv1.ManifestWork
	// Existing is the work as it is, or nil.
	Existing *workv1.ManifestWork
}

// Deliver returns the writes that give the cluster the spec in its target. A target that has none
// for this add-on gives no permission, so the result is that of [Stop]. Of a spec that was edited by
// hand, which the policy loop is about to repair, only a withdrawal is passed on.
func Deliver(c Cluster) ([]Write, error) {
	switch spec := c.targetSpec(); {
	case spec != nil && spec.MatchesRevision():
		return c.writes(spec, hubnotice.Of(&c.Target.Spec))
	case spec != nil && spec.Enforced() && (spec.Permit == nil || spec.Permit.Until != nil):
		return nil, nil
	}
	return Stop(c)
}

// Stop returns the writes for a cluster that cannot be given the spec in its target, such as one
// that the hub refuses as too large. The cluster keeps the spec that it has, without a permit. It
// gets the target's freezes, and stops enforcing if the target does.
func Stop(c Cluster) ([]Write, error) {
	spec := c.deliveredSpec()
	if spec == nil {
		return nil, nil
	}
	notice := hubnotice.Notice{Hold: v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForOCM, Message: "the hub has no spec for the cluster at present"}}
	wanted := c.targetSpec()
	trusted := wanted != nil && wanted.MatchesRevision()
	if trusted {
		notice.Hold = v1alpha1.Hold{Reason: v1alpha1.ReasonWorkNotApplied, Message: "the hub could not write the ManifestWork; see the cluster's GitOpsTarget"}
	}
	if !spec.Enforced() {
		return c.writes(spec, notice)
	}
	spec.Permit = spec.Permit.Withdrawn()
	if trusted {
		spec.Freezes = wanted.Freezes
	}
	if trusted && !wanted.Enforced() {
		spec.RemediationAction = wanted.RemediationAction
		var err error
		if spec.Revision, err = spec.Digest(); err != nil {
			return nil, err
		}
	}
	return c.writes(spec, notice)
}

func (c Cluster) targetSpec() *v1alpha1.GitOpsInstallSpec {
	if t := c.Target; t != nil && t.Spec.AddOnUID == c.AddOn.UID {
		return t.Spec.Install
	}
	return nil
}

// deliveredSpec returns a copy of the spec that the add-on's works hold, or nil.
func (c Cluster) deliveredSpec() *v1alpha1.GitOpsInstallSpec {
	for _, work := range slices.Concat([]*workv1.ManifestWork{c.InstallWork}, c.AgentWorks) {
		if work != nil && metav1.IsControlledBy(work, c.AddOn) {
			if install := InstallIn(work); install != nil {
				return &install.Spec
			}
		}
	}
	return nil
}

// InstallIn returns the GitOpsInstall in a work, or nil.
func InstallIn(work *workv1.ManifestWork) *v1alpha1.GitOpsInstall {
	for _, manifest := range work.Spec.Workload.Manifests {
		if install := new(v1alpha1.GitOpsInstall); json.Unmarshal(manifest.Raw, install) == nil && install.Kind == installKind {
			return install
		}
	}
	return nil
}

func (c Cluster) writes(spec *v1alpha1.GitOpsInstallSpec, notice hubnotice.Notice) ([]Write, error) {
	install := &v1alpha1.GitOpsInstall{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: installKind},
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstallName, Labels: map[string]string{excludeFromBackupLabel: "true"}, Annotations: notice.Annotations()},
		Spec:       *spec,
	}
	writes, ready, err := c.handOver(install)
	if err != nil || !ready || c.InstallWork != nil && (c.InstallWork.DeletionTimestamp != nil || c.upToDate(install)) {
		return writes, err
	}
	manifest, err := manifestOf(install)
	if err != nil {
		return nil, err
	}
	work := &workv1.ManifestWork{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.AddOn.Namespace, Name: WorkName, Labels: map[string]string{WorkLabel: "install"},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(c.AddOn, addOnKind)},
		},
		Spec: workv1.ManifestWorkSpec{
			Workload:        workv1.ManifestsTemplate{Manifests: []workv1.Manifest{manifest}},
			ManifestConfigs: feedback.InstallRules(c.WatchFeedback),
		},
	}
	if c.onlyNoticeDiffers(install) {
		// The cluster's report stays true, so the hub need not distrust it until the cluster has applied this write.
		work.Annotations = map[string]string{feedback.SpecGenerationAnnotation: strconv.FormatInt(feedback.SpecGeneration(c.InstallWork), 10)}
	}
	return append(writes, Write{Work: work, Existing: c.InstallWork}), nil
}

func (c Cluster) onlyNoticeDiffers(install *v1alpha1.GitOpsInstall) bool {
	if c.InstallWork == nil {
		return false
	}
	same, delivered := *install, InstallIn(c.InstallWork)
	if delivered != nil {
		same.Annotations = delivered.Annotations
	}
	return c.upToDate(&same)
}

// upToDate reports whether the GitOpsInstall's work holds that object and nothing else.
func (c Cluster) upToDate(install *v1alpha1.GitOpsInstall) bool {
	spec := &c.InstallWork.Spec
	return metav1.IsControlledBy(c.InstallWork, c.AddOn) && len(spec.Workload.Manifests) == 1 && spec.DeleteOption == nil && spec.Executor == nil &&
		equality.Semantic.DeepEqual(spec.ManifestConfigs, feedback.InstallRules(c.WatchFeedback)) &&
		equality.Semantic.DeepEqual(InstallIn(c.InstallWork), install)
}

func manifestOf(object runtime.Object) (workv1.Manifest, error) {
	raw, err := json.Marshal(object)
	if err != nil {
		return workv1.Manifest{}, fmt.Errorf("encoding a %s: %w", object.GetObjectKind().GroupVersionKind().Kind, err)
	}
	return workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}}, nil
}
