package feedback

import (
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// maxWordLength bounds a version, a revision or a channel's name.
const maxWordLength = 64

var validReason = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,63}$`)

// Report is what a cluster says. Every string in it is bounded and printable, and every condition
// is one that an API server accepts. It may still be stale, or untrue.
type Report struct {
	// Applied is true if the cluster has applied the present generation of every work.
	Applied bool
	// ApplyError says which manifest could not be applied, and why.
	ApplyError string
	// Agent is nil unless the agent's Deployment exists.
	Agent *Agent
	// Install is nil unless the GitOpsInstall exists.
	Install *Install
}

// Agent is the state of the agent's Deployment.
type Agent struct {
	// Ready is true if it has a ready replica.
	Ready bool
}

// Install is the state of the GitOpsInstall.
type Install struct {
	// Generation is that of its spec.
	Generation int64
	// Status has an empty Compliant if the cluster sent none that an agent would write.
	Status v1alpha1.GitOpsInstallStatus
}

// Decode reads the status of a cluster's works.
func Decode(works []*workv1.ManifestWork) Report {
	report := Report{Applied: len(works) > 0}
	for _, work := range works {
		applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
		if applied == nil || applied.Status != metav1.ConditionTrue || applied.ObservedGeneration != work.Generation ||
			work.DeletionTimestamp != nil {
			report.Applied = false
		}
		for i := range work.Status.ResourceStatus.Manifests {
			report.read(&work.Status.ResourceStatus.Manifests[i])
		}
	}
	return report
}

func (r *Report) read(manifest *workv1.ManifestCondition) {
	id := manifest.ResourceMeta
	if failure := applyFailure(manifest); failure != nil && r.ApplyError == "" {
		r.ApplyError = text.Clean(fmt.Sprintf("%s %s: %s", id.Kind, id.Name, failure.Message), v1alpha1.MaxMessageLength)
	}
	if !available(manifest) {
		return
	}
	switch v := values(manifest.StatusFeedbacks.Values); {
	case matches(id, agent):
		r.Agent = &Agent{Ready: v.integer(nameReadyReplicas) > 0}
	case matches(id, install):
		r.Install = decodeInstall(v)
	}
}

// applyFailure returns a manifest's Applied condition if that is false.
func applyFailure(manifest *workv1.ManifestCondition) *metav1.Condition {
	if applied := meta.FindStatusCondition(manifest.Conditions, workv1.ManifestApplied); applied != nil && applied.Status == metav1.ConditionFalse {
		return applied
	}
	return nil
}

// available reports whether a manifest's object exists. Feedback outlives the object that it was read from.
func available(manifest *workv1.ManifestCondition) bool {
	return meta.IsStatusConditionTrue(manifest.Conditions, workv1.ManifestAvailable)
}

func matches(got workv1.ManifestResourceMeta, want workv1.ResourceIdentifier) bool {
	return got.Group == want.Group && got.Resource == want.Resource && got.Name == want.Name
}

func decodeInstall(v values) *Install {
	status := v1alpha1.GitOpsInstallStatus{
		ObservedGeneration: v.integer(nameObservedGeneration),
		Revision:           v.text(nameRevision, maxWordLength),
		InstalledVersion:   v.text(nameInstalledVersion, maxWordLength),
		OfferedVersion:     v.text(nameOfferedVersion, maxWordLength),
		UpgradeStatus:      decodeUpgrade(v),
	}
	if since, err := time.Parse(time.RFC3339, v.text(nameHealthySince, maxWordLength)); err == nil && since.Unix() > 0 {
		status.HealthySince = new(metav1.NewTime(since))
	}
	switch compliant := v1alpha1.Compliance(v.text(nameCompliant, maxWordLength)); compliant {
	case v1alpha1.Compliant, v1alpha1.NonCompliant, v1alpha1.Pending:
		status.Compliant = compliant
	default:
	}
	for _, conditionType := range v1alpha1.InstallConditions {
		if condition, found := decodeCondition(v, conditionType); found {
			status.Conditions = append(status.Conditions, condition)
		}
	}
	return &Install{Generation: v.integer(nameGeneration), Status: status}
}

func decodeCondition(v values, conditionType string) (metav1.Condition, bool) {
	condition := metav1.Condition{
		Type:    conditionType,
		Status:  metav1.ConditionStatus(v.text(conditionType+".status", maxWordLength)),
		Reason:  v.text(conditionType+".reason", maxWordLength),
		Message: v.text(conditionType+".message", v1alpha1.MaxMessageLength),
	}
	switch condition.Status {
	case "":
		return metav1.Condition{}, false
	case metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown:
		if validReason.MatchString(condition.Reason) {
			return condition, true
		}
	}
	condition.Status, condition.Reason = metav1.ConditionUnknown, v1alpha1.ReasonInvalidReport
	return condition, true
}

// values reads a missing value, or one of another type, as zero.
type values []workv1.FeedbackValue

func (v values) find(name string) workv1.FieldValue {
	for _, value := range v {
		if value.Name == name {
			return value.Value
		}
	}
	return workv1.FieldValue{}
}

func (v values) integer(name string) int64 { return ptr.Deref(v.find(name).Integer, 0) }

func (v values) text(name string, limit int) string {
	return text.Clean(ptr.Deref(v.find(name).String, ""), limit)
}
