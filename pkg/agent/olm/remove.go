package olm

import (
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/ownerutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// operatorLabelPrefix starts the label that OLM puts on every object of an operator.
	operatorLabelPrefix = "operators.coreos.com/"
	appProjectCRD       = "appprojects.argoproj.io"
	notificationsCRD    = "notificationsconfigurations.argoproj.io"
)

// Operands maps the CRDs that a removal may delete to their kinds. The agent may not list the objects of the
// operator's other CRDs, so it could not tell whether those are unused.
var Operands = map[string]schema.GroupVersionKind{
	foreign.GitopsServiceCRD:      foreign.GitopsServiceKind,
	foreign.ArgoCDCRD:             foreign.ArgoCDKind,
	foreign.ApplicationCRD:        argoproj("Application"),
	appProjectCRD:                 argoproj("AppProject"),
	"applicationsets.argoproj.io": argoproj("ApplicationSet"),
	"argocdexports.argoproj.io":   argoproj("ArgoCDExport"),
	notificationsCRD:              argoproj("NotificationsConfiguration"),
}

// defaultObjects names, by CRD, the object that Argo CD or the operator creates for an instance, and
// gives no owner. It outlives the instance.
var defaultObjects = map[string]string{appProjectCRD: "default", notificationsCRD: "default-notifications-configuration"}

func argoproj(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: kind}
}

// removalTarget is an object that a removal deletes.
type removalTarget struct {
	kind   string
	object action.Object
}

func (t removalTarget) String() string { return t.kind + " " + name(t.object) }

// remove deletes the install in stages, starting each when the previous one is gone. The instance goes first, because
// only the running operator clears its finalizer.
func (s *decider) remove() {
	b := s.op.RemovalBehavior.WithDefaults()
	if obstacle := s.removalObstacle(b); obstacle != "" {
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonRemovalBlocked, "nothing more is removed: %s", obstacle)
		return
	}
	stages := s.removalStages(b)
	if len(stages) == 0 {
		if same := sliceutil.Filter(s.providers(), func(p provider) bool { return p.pkg == s.pkg || p.pkg == "" }); len(same) > 0 {
			s.report(operatorReady, action.Blocked, v1alpha1.ReasonRivalOwner, "%s still provides the operator, and the agent does not remove that; uninstall it", describeProviders(same))
		}
		s.report(operatorReady, action.Met, v1alpha1.ReasonRemoved, "nothing of package %s is left that removalBehavior deletes", s.pkg)
		if len(s.csvs) == 0 || b.ClusterServiceVersions != v1alpha1.Keep {
			s.deleteRecord()
		}
		return
	}
	if s.spec.Enforced() {
		stages = stages[:1]
	}
	// Save the record first. The agent needs it to find this namespace once the Subscription and the CSV are gone.
	if s.Namespace != nil && (s.sub != nil || len(s.csvs) > 0) {
		s.refreshRecord()
		s.saveRecord()
	}
	deletion := s.Window.ForDeletion()
	for _, t := range slices.Concat(stages...) {
		switch since := t.object.GetDeletionTimestamp(); {
		case since != nil:
			s.reportWaiting(operatorReady, since.Time, v1alpha1.ReasonRemoving, "it still has the finalizers "+text.List(t.object.GetFinalizers()), "%s is being deleted", t)
		case !deletion.Open && s.spec.Enforced():
			s.report(operatorReady, action.Progressing, deletion.Reason(), "the deletion of %s %s", t, deletion.Waiting())
			s.decision.Recheck(deletion.Opens)
		default:
			s.do(operatorReady, action.Delete(t.object, "delete %s", t))
		}
	}
}

// removalStages returns the stages that are not empty.
func (s *decider) removalStages(b v1alpha1.RemovalBehavior) [][]removalTarget {
	var stages [][]removalTarget
	stage := func(removal v1alpha1.Removal, targets []removalTarget) {
		if removal == v1alpha1.Delete && len(targets) > 0 {
			stages = append(stages, targets)
		}
	}
	// The operator would recreate the default instance for as long as there is a GitopsService.
	if service := s.Removal.GitopsService; service != nil && s.spec.ArgoCD.IsDefault() {
		stage(b.ArgoCDInstances, []removalTarget{{"GitopsService", service}})
	}
	if instance := s.instance(); instance != nil {
		stage(b.ArgoCDInstances, []removalTarget{{"ArgoCD", instance}})
	}
	stage(b.Subscriptions, targets("Subscription", s.subs))
	var csvs []removalTarget
	for _, csv := range s.csvs {
		csvs = append(csvs, removalTarget{"CSV", csv.object})
	}
	stage(b.ClusterServiceVersions, csvs)
	stage(b.CustomResourceDefinitions, targets("CRD", s.ownCRDs()))

	if s.namespaceStaysInUse(b) {
		return stages
	}
	groups := targets("OperatorGroup", s.Groups)
	created := sliceutil.Filter(groups, func(t removalTarget) bool { return action.Created(t.object) })
	stage(b.OperatorGroups, created)
	if len(groups) == len(created) && (len(groups) == 0 || b.OperatorGroups == v1alpha1.Delete) && s.namespaceIsOurs() {
		stage(b.Namespaces, []removalTarget{{"namespace", s.Namespace}})
	}
	return stages
}

func targets[T action.Object](kind string, objects []T) []removalTarget {
	list := make([]removalTarget, len(objects))
	for i, object := range objects {
		list[i] = removalTarget{kind, object}
	}
	return list
}

func (s *decider) instance() *foreign.ArgoCD {
	return find(s.ArgoCDs, func(a *foreign.ArgoCD) bool {
		return a.Namespace == s.spec.ArgoCD.InstanceNamespace() && a.Name == s.spec.ArgoCD.InstanceName()
	})
}

// namespaceStaysInUse reports whether an operator, this one or another, will be left in the operator's namespace.
func (s *decider) namespaceStaysInUse(b v1alpha1.RemovalBehavior) bool {
	return len(s.neighbours) > 0 || len(s.otherBundles()) > 0 ||
		s.sub != nil && b.Subscriptions == v1alpha1.Keep || len(s.csvs) > 0 && b.ClusterServiceVersions == v1alpha1.Keep
}

// namespaceIsOurs reports whether the agent created the namespace, and finds nothing else that uses it.
func (s *decider) namespaceIsOurs() bool {
	if s.Namespace == nil || !action.Created(s.Namespace) || s.ArgoCDsErr != nil {
		return false
	}
	foreignWorkload := func(w *metav1.PartialObjectMetadata) bool {
		return !ownerutil.IsOwnedByKind(w, operatorsv1alpha1.ClusterServiceVersionKind)
	}
	return !slices.ContainsFunc(s.Removal.Workloads, foreignWorkload) &&
		!slices.ContainsFunc(s.ArgoCDs, func(a *foreign.ArgoCD) bool { return a.Namespace == s.OperatorNamespace }) &&
		!slices.ContainsFunc(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool { return c.Namespace == s.OperatorNamespace })
}

// ownCRDs returns the CRDs that OLM has labelled as this operator's, and no other's. They keep the label of a
// namespace that the operator has moved from.
func (s *decider) ownCRDs() []*metav1.PartialObjectMetadata {
	ours := s.pkg + "." + s.OperatorNamespace
	ours = operatorLabelPrefix + strings.TrimRight(ours[:min(len(ours), validation.LabelValueMaxLength)], "-_.")
	return sliceutil.Filter(s.Removal.CRDs, func(crd *metav1.PartialObjectMetadata) bool {
		owners := sliceutil.Filter(slices.Collect(maps.Keys(crd.Labels)), func(key string) bool { return strings.HasPrefix(key, operatorLabelPrefix) })
		another := func(key string) bool { return key != ours && !strings.HasPrefix(key, operatorLabelPrefix+s.pkg+".") }
		return slices.Contains(owners, ours) && !slices.ContainsFunc(owners, another)
	})
}

// removalObstacle returns why the removal cannot be finished safely, or "". It is checked before every stage, so that
// the operator is not removed while something still needs it.
func (s *decider) removalObstacle(b v1alpha1.RemovalBehavior) string {
	if providers := s.providers(); len(providers) > 0 && (b.ArgoCDInstances == v1alpha1.Delete || b.CustomResourceDefinitions == v1alpha1.Delete) {
		return describeProviders(providers) + " provides an operator for the same instances and CRDs; keep those, or uninstall it first"
	}
	if b.ArgoCDInstances == v1alpha1.Delete && s.ArgoCDsErr != nil {
		return "the Argo CD instances cannot be listed: " + s.ArgoCDsErr.Error()
	}
	var deleted []string
	if instance := s.instance(); instance != nil && b.ArgoCDInstances == v1alpha1.Delete {
		applications := sliceutil.Filter(s.Removal.Objects[foreign.ApplicationCRD], func(a *metav1.PartialObjectMetadata) bool { return a.Namespace == instance.Namespace })
		if len(applications) > 0 && instance.DeletionTimestamp == nil {
			return "Argo CD still manages Applications " + text.List(names(applications)) + ", whose finalizers would hang without it; delete them first"
		}
		if len(instance.Finalizers) > 0 && !s.installFinished() {
			return "only a running operator can finish deleting ArgoCD " + name(instance) + "; repair it under musthave first, or keep the instance"
		}
		deleted = append(deleted, "ArgoCD "+name(instance))
	}
	if b.ArgoCDInstances == v1alpha1.Delete && s.spec.ArgoCD.IsDefault() {
		deleted = append(deleted, "GitopsService "+foreign.GitopsServiceName)
	}
	if b.CustomResourceDefinitions == v1alpha1.Keep {
		return ""
	}
	if users := sliceutil.Filter(s.crdUsers(), func(user string) bool { return !slices.Contains(deleted, user) }); len(users) > 0 {
		return "deleting the CRDs would also delete " + text.List(users) + "; delete them first, or keep the CRDs"
	}
	return ""
}

// crdUsers names the objects of the operator's CRDs, except those that Argo CD creates for itself.
func (s *decider) crdUsers() []string {
	var users []string
	for _, crd := range s.ownCRDs() {
		for _, object := range s.Removal.Objects[crd.Name] {
			owner := metav1.GetControllerOf(object)
			if (owner == nil || owner.Kind != "ArgoCD") && object.Name != defaultObjects[crd.Name] {
				users = append(users, Operands[crd.Name].Kind+" "+name(object))
			}
		}
	}
	return users
}
