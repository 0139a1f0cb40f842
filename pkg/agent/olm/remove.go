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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const (
	// operatorLabelPrefix starts the label that OLM puts on every object of an operator.
	operatorLabelPrefix = "operators.coreos.com/"
	// ApplicationCRD is the one CRD of [Operands] whose objects bear on deleting an instance.
	ApplicationCRD   = "applications.argoproj.io"
	appProjectCRD    = "appprojects.argoproj.io"
	notificationsCRD = "notificationsconfigurations.argoproj.io"
)

// Operands maps the CRDs that a removal may delete to their kinds. The agent has no right to list
// the objects of any other, so it could not tell that one is unused.
var Operands = map[string]schema.GroupVersionKind{
	foreign.GitopsServiceCRD:      {Group: "pipelines.openshift.io", Version: "v1alpha1", Kind: "GitopsService"},
	foreign.ArgoCDCRD:             {Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCD"},
	ApplicationCRD:                argoproj("Application"),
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

// target is an object that a removal deletes.
type target struct {
	kind   string
	object action.Object
}

func (t target) String() string { return t.kind + " " + name(t.object) }

// remove deletes in stages, each once the one before is gone. The instance goes first, because only
// the running operator clears its finalizer.
func (s *situation) remove() {
	b := s.op.RemovalBehavior.WithDefaults()
	if obstacle := s.removalObstacle(b); obstacle != "" {
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonRemovalBlocked, "nothing more is removed: %s", obstacle)
		return
	}
	stages := s.removalStages(b)
	if len(stages) == 0 {
		if same := filter(s.providers(), func(p provider) bool { return p.pkg == s.pkg || p.pkg == "" }); len(same) > 0 {
			s.report(operatorReady, action.Blocked, v1alpha1.ReasonRivalOwner, "%s still provides the operator, and the agent does not remove that; uninstall it", describe(same))
		}
		s.report(operatorReady, action.Met, v1alpha1.ReasonRemoved, "nothing of package %s is left that removalBehavior deletes", s.pkg)
		if len(s.csvs) == 0 || b.ClusterServiceVersions != v1alpha1.Keep {
			s.forget()
		}
		return
	}
	if s.spec.Enforced() {
		stages = stages[:1]
	}
	// The record is what finds this namespace again once the Subscription and the CSV are gone.
	if s.Namespace != nil && (s.sub != nil || len(s.csvs) > 0) {
		s.recall()
		s.remember()
	}
	for _, t := range slices.Concat(stages...) {
		switch since := t.object.GetDeletionTimestamp(); {
		case since != nil:
			s.await(operatorReady, since.Time, v1alpha1.ReasonRemoving, "it is held by finalizers "+text.List(t.object.GetFinalizers()), "%s is being deleted", t)
		case s.lacksPermit():
			s.report(operatorReady, action.Progressing, v1alpha1.ReasonWaitingForAdmission, "the deletion of %s %s", t, window.WaitingForPermit)
		default:
			s.do(operatorReady, action.Delete(t.object, "delete %s", t))
		}
	}
}

// removalStages returns the stages that are not empty.
func (s *situation) removalStages(b v1alpha1.RemovalBehavior) [][]target {
	var stages [][]target
	stage := func(removal v1alpha1.Removal, targets []target) {
		if removal == v1alpha1.Delete && len(targets) > 0 {
			stages = append(stages, targets)
		}
	}
	// The operator would recreate the default instance for as long as there is a GitopsService.
	if service := s.Leftovers.GitopsService; service != nil && s.spec.ArgoCD.IsDefault() {
		stage(b.ArgoCDInstances, []target{{"GitopsService", service}})
	}
	if instance := s.instance(); instance != nil {
		stage(b.ArgoCDInstances, []target{{"ArgoCD", instance}})
	}
	stage(b.Subscriptions, targets("Subscription", s.subs))
	var csvs []target
	for _, csv := range s.csvs {
		csvs = append(csvs, target{"CSV", csv.object})
	}
	stage(b.ClusterServiceVersions, csvs)
	stage(b.CustomResourceDefinitions, targets("CRD", s.ownCRDs()))

	if s.staysInUse(b) {
		return stages
	}
	groups := targets("OperatorGroup", s.Groups)
	created := filter(groups, func(t target) bool { return action.Created(t.object) })
	stage(b.OperatorGroups, created)
	if len(groups) == len(created) && (len(groups) == 0 || b.OperatorGroups == v1alpha1.Delete) && s.namespaceIsOurs() {
		stage(b.Namespaces, []target{{"namespace", s.Namespace}})
	}
	return stages
}

func targets[T action.Object](kind string, objects []T) []target {
	list := make([]target, len(objects))
	for i, object := range objects {
		list[i] = target{kind, object}
	}
	return list
}

func (s *situation) instance() *foreign.ArgoCD {
	return find(s.ArgoCDs, func(a *foreign.ArgoCD) bool {
		return a.Namespace == s.spec.ArgoCD.InstanceNamespace() && a.Name == s.spec.ArgoCD.InstanceName()
	})
}

// staysInUse reports whether an operator, this one or another, will be left in the home namespace.
func (s *situation) staysInUse(b v1alpha1.RemovalBehavior) bool {
	return len(s.neighbours) > 0 || len(s.otherBundles()) > 0 ||
		s.sub != nil && b.Subscriptions == v1alpha1.Keep || len(s.csvs) > 0 && b.ClusterServiceVersions == v1alpha1.Keep
}

// namespaceIsOurs reports whether the agent created the namespace, and can see nobody else using it.
func (s *situation) namespaceIsOurs() bool {
	if s.Namespace == nil || !action.Created(s.Namespace) || s.ArgoCDsErr != nil {
		return false
	}
	foreignWorkload := func(w *metav1.PartialObjectMetadata) bool {
		return !ownerutil.IsOwnedByKind(w, operatorsv1alpha1.ClusterServiceVersionKind)
	}
	return !slices.ContainsFunc(s.Leftovers.Workloads, foreignWorkload) &&
		!slices.ContainsFunc(s.ArgoCDs, func(a *foreign.ArgoCD) bool { return a.Namespace == s.Home }) &&
		!slices.ContainsFunc(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool { return c.Namespace == s.Home })
}

// ownCRDs returns the CRDs that OLM has labelled as this operator's, and no other's.
func (s *situation) ownCRDs() []*metav1.PartialObjectMetadata {
	ours := s.pkg + "." + s.Home
	ours = operatorLabelPrefix + strings.TrimRight(ours[:min(len(ours), validation.LabelValueMaxLength)], "-_.")
	return filter(s.Leftovers.CRDs, func(crd *metav1.PartialObjectMetadata) bool {
		owners := filter(slices.Collect(maps.Keys(crd.Labels)), func(key string) bool { return strings.HasPrefix(key, operatorLabelPrefix) })
		return slices.Equal(owners, []string{ours})
	})
}

// removalObstacle says why the removal cannot be finished without harm, or returns "". It is asked
// before every stage, so that the operator is not removed while something still needs it.
func (s *situation) removalObstacle(b v1alpha1.RemovalBehavior) string {
	if providers := s.providers(); len(providers) > 0 && (b.ArgoCDInstances == v1alpha1.Delete || b.CustomResourceDefinitions == v1alpha1.Delete) {
		return describe(providers) + " provides an operator for the same instances and CRDs; keep those, or uninstall it first"
	}
	if b.ArgoCDInstances == v1alpha1.Delete && s.ArgoCDsErr != nil {
		return "the Argo CD instances cannot be listed: " + s.ArgoCDsErr.Error()
	}
	var going []string
	if instance := s.instance(); instance != nil && b.ArgoCDInstances == v1alpha1.Delete {
		applications := filter(s.Leftovers.Objects[ApplicationCRD], func(a *metav1.PartialObjectMetadata) bool { return a.Namespace == instance.Namespace })
		if len(applications) > 0 && instance.DeletionTimestamp == nil {
			return "Argo CD still manages Applications " + text.List(names(applications)) + ", whose finalizers would hang without it; delete them first"
		}
		if len(instance.Finalizers) > 0 && !s.settled() {
			return "only a running operator can finish deleting ArgoCD " + name(instance) + "; repair it under musthave first, or keep the instance"
		}
		going = append(going, "ArgoCD "+name(instance))
	}
	if b.ArgoCDInstances == v1alpha1.Delete && s.spec.ArgoCD.IsDefault() {
		going = append(going, "GitopsService "+foreign.GitopsServiceName)
	}
	if b.CustomResourceDefinitions == v1alpha1.Keep {
		return ""
	}
	if users := filter(s.crdUsers(), func(user string) bool { return !slices.Contains(going, user) }); len(users) > 0 {
		return "deleting the CRDs would also delete " + text.List(users) + "; delete them first, or keep the CRDs"
	}
	return ""
}

// crdUsers names the objects of the operator's CRDs, other than those that Argo CD makes for itself.
func (s *situation) crdUsers() []string {
	var users []string
	for _, crd := range s.ownCRDs() {
		for _, object := range s.Leftovers.Objects[crd.Name] {
			owner := metav1.GetControllerOf(object)
			if (owner == nil || owner.Kind != "ArgoCD") && object.Name != defaultObjects[crd.Name] {
				users = append(users, Operands[crd.Name].Kind+" "+name(object))
			}
		}
	}
	return users
}
