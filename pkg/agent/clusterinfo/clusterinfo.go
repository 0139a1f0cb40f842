// Package clusterinfo manages the cluster-gitops-info ConfigMap and the labels of the operator's namespace, which tell
// applications which cluster they are on.
package clusterinfo

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// Name is the name of the ConfigMap.
	Name = v1alpha1.ClusterInfoName
	// ClusterLabel is the label that names the cluster.
	ClusterLabel = "managed-cluster-name"

	// These annotations list the ConfigMap keys and the labels that the agent wrote, so that it removes no others.
	keysAnnotation   = v1alpha1.Group + "/keys"
	labelsAnnotation = v1alpha1.Group + "/labels"
	// foundAnnotation has the values that those labels had before the agent wrote them, as key=value pairs.
	foundAnnotation = v1alpha1.Group + "/found-labels"

	condition = v1alpha1.ConditionClusterInfoReady
)

// Snapshot is what was read from the cluster. An object that does not exist is nil.
type Snapshot struct {
	OperatorNamespace string
	// Shared means that other operators use the namespace too.
	Shared    bool
	Namespace *corev1.Namespace
	ConfigMap *corev1.ConfigMap
	// Labelled are all the namespaces that have [ClusterLabel], including those that the operator has left.
	Labelled []*corev1.Namespace
}

// Decide returns the writes that bring the ConfigMap and the labels in line with a valid spec.
func Decide(spec *v1alpha1.GitOpsInstallSpec, s Snapshot) action.Result {
	var result action.Result
	for _, former := range s.Labelled {
		if former.Name != s.OperatorNamespace && former.DeletionTimestamp == nil {
			syncLabels(&result, former, former.Name, nil)
		}
	}
	gone := s.Namespace == nil || s.Namespace.DeletionTimestamp != nil
	switch {
	case spec.Operator.Unwanted():
		if !gone && s.ConfigMap != nil && action.Created(s.ConfigMap) {
			result.Do(condition, action.Delete(s.ConfigMap, "delete ConfigMap %s/%s", s.OperatorNamespace, Name))
		}
		if !gone {
			syncLabels(&result, s.Namespace, s.OperatorNamespace, nil)
		}
		return result
	case gone && spec.Enforced():
		result.Report(condition, action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForOperator, "waiting for the operator's namespace %s", s.OperatorNamespace))
		return result
	}

	info := &spec.ClusterInfo
	data := withoutEmpty(map[string]string{"clusterName": info.ClusterName, "apiServerURL": info.APIServerURL, "environment": info.Environment})
	maps.Copy(data, info.Data)
	if s.ConfigMap == nil {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.OperatorNamespace, Name: Name, Labels: map[string]string{action.CreatedLabel: "true"}}}
		syncKeys(&configMap.ObjectMeta, keysAnnotation, &configMap.Data, data)
		result.Do(condition, action.Create(configMap, "create ConfigMap %s/%s", s.OperatorNamespace, Name))
	} else {
		configMap := s.ConfigMap.DeepCopy()
		changed := syncKeys(&configMap.ObjectMeta, keysAnnotation, &configMap.Data, data)
		patch(&result, s.ConfigMap, configMap, "the keys of ConfigMap "+s.OperatorNamespace+"/"+Name, changed)
	}
	wanted := withoutEmpty(map[string]string{"environment": info.Environment, ClusterLabel: info.ClusterName})
	var unlabelled string
	if len(wanted) > 0 && s.Shared && (!spec.Operator.Acknowledges(v1alpha1.SharedNamespace) || spec.Operator.HandedBack()) {
		wanted, unlabelled = nil, "; the namespace is shared, and is labelled only for a managed operator with SharedNamespace in operator.acknowledge"
	}
	if !gone {
		syncLabels(&result, s.Namespace, s.OperatorNamespace, wanted)
	}

	if info.ClusterName != "" && info.APIServerURL == "" {
		result.Report(condition, action.NewFinding(action.Warning, v1alpha1.ReasonAPIServerURLMissing,
			"ManagedCluster %s has no API server URL, so ConfigMap %s has no apiServerURL; set spec.managedClusterClientConfigs on the hub", info.ClusterName, Name))
	}
	result.Report(condition, action.NewFinding(action.Met, v1alpha1.ReasonClusterInfoWritten, "ConfigMap %s/%s is up to date%s", s.OperatorNamespace, Name, unlabelled))
	return result
}

// Release returns the writes that give back a namespace that the operator has left. The ConfigMap may be nil. One that
// the agent did not create keeps its data, which may have been there before.
func Release(namespace *corev1.Namespace, configMap *corev1.ConfigMap) []action.Action {
	var result action.Result
	syncLabels(&result, namespace, namespace.Name, nil)
	switch {
	case configMap == nil || configMap.DeletionTimestamp != nil:
	case action.Created(configMap):
		result.Do(condition, action.Delete(configMap, "delete ConfigMap %s/%s", namespace.Name, Name))
	case metav1.HasAnnotation(configMap.ObjectMeta, keysAnnotation):
		released := configMap.DeepCopy()
		delete(released.Annotations, keysAnnotation)
		result.Do(condition, action.Patch(configMap, released, "release ConfigMap %s/%s", namespace.Name, Name))
	}
	return result.Actions
}

// syncLabels gives a namespace the wanted labels. A label that is no longer wanted gets back its previous value, or is
// removed if it had none.
func syncLabels(result *action.Result, before *corev1.Namespace, name string, want map[string]string) {
	namespace, written := before.DeepCopy(), WrittenLabels(before)
	// If the annotation cannot be parsed, there are no previous values to restore.
	found, _ := labels.ConvertSelectorToLabelsMap(before.Annotations[foundAnnotation])
	for key := range want {
		if value, present := before.Labels[key]; present && !slices.Contains(written, key) {
			found[key] = value
		}
	}
	changed := syncKeys(&namespace.ObjectMeta, labelsAnnotation, &namespace.Labels, want)
	for key, value := range found {
		if _, wanted := want[key]; !wanted {
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, key, value)
			delete(found, key)
		}
	}
	if delete(namespace.Annotations, foundAnnotation); len(found) > 0 {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, foundAnnotation, found.String())
	}
	patch(result, before, namespace, "the labels of namespace "+name, changed)
}

// WrittenLabels returns the keys of the labels that the agent has given a namespace.
func WrittenLabels(namespace metav1.Object) []string {
	return strings.FieldsFunc(namespace.GetAnnotations()[labelsAnnotation], func(r rune) bool { return r == ',' })
}

// syncKeys sets the wanted keys in values, removes those that the annotation lists and that are no longer wanted, and
// updates the annotation. It returns the keys that it changed.
func syncKeys(object *metav1.ObjectMeta, annotation string, values *map[string]string, want map[string]string) (changed []string) {
	for key := range strings.SplitSeq(object.Annotations[annotation], ",") {
		_, present := (*values)[key]
		if _, wanted := want[key]; present && !wanted {
			delete(*values, key)
			changed = append(changed, key)
		}
	}
	for key, value := range want {
		if old, present := (*values)[key]; !present || old != value {
			if *values == nil {
				*values = map[string]string{}
			}
			(*values)[key] = value
			changed = append(changed, key)
		}
	}
	if len(want) == 0 {
		delete(object.Annotations, annotation)
	} else {
		metav1.SetMetaDataAnnotation(object, annotation, strings.Join(slices.Sorted(maps.Keys(want)), ","))
	}
	return changed
}

func patch(result *action.Result, before, after action.Object, what string, changed []string) {
	switch {
	case len(changed) > 0:
		result.Do(condition, action.Patch(before, after, "update %s (%s)", what, text.List(changed)))
	case !equality.Semantic.DeepEqual(before, after):
		result.Do(condition, action.Patch(before, after, "note %s", what).AsBookkeeping())
	}
}

func withoutEmpty(values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}
