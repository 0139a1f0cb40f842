package objects

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/clusterinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/nodeplacement"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// sharedFields adjusts a manifest so that it agrees with what the agent's other concerns have written on the same
// object. A separate field manager is not enough where both write the same field.
type sharedFields struct {
	manifest, live *unstructured.Unstructured
	ours           *fieldpath.Set
}

// preserveOtherWrites returns a copy of a manifest that neither changes nor removes what the agent's other concerns
// wrote.
func preserveOtherWrites(manifest, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	s := sharedFields{manifest.DeepCopy(), live, ownersOf(live).ours}
	var errs []error
	switch IDOf(live).Kind {
	case NamespaceKind:
		for _, key := range clusterinfo.WrittenLabels(live) {
			errs = append(errs, s.keep("metadata", "labels", key))
		}
		for _, key := range nodeplacement.WrittenAnnotations(live) {
			errs = append(errs, s.keep("metadata", "annotations", key))
		}
	case ArgoCDKind:
		env, envErr := argocd.WrittenEnv(live)
		tolerations, tolerationsErr := nodeplacement.WrittenTolerations(live)
		errs = append(errs, envErr, tolerationsErr,
			keepEntries(s, env, func(a, b corev1.EnvVar) bool { return a.Name == b.Name }, "spec", "applicationSet", "env"),
			keepEntries(s, tolerations, func(a, b corev1.Toleration) bool { return equality.Semantic.DeepEqual(a, b) },
				"spec", "nodePlacement", "tolerations"))
	}
	return s.manifest, errors.Join(errs...)
}

// dropDefaultPlacement removes spec.nodePlacement from the default instance's manifest. The operator overwrites that
// field from the GitopsService, so writing it would only restart every pod twice.
func (d *decider) dropDefaultPlacement(item *Item, manifest *unstructured.Unstructured) {
	if IDOf(manifest) != defaultInstance || !d.Operator.CreatesDefaultInstance {
		return
	}
	want, wantErr := placementOf(manifest)
	have, haveErr := placementOf(item.Live)
	unstructured.RemoveNestedField(manifest.Object, "spec", "nodePlacement")
	// As with any other field, the object may have more than the item asks for.
	met := equality.Semantic.DeepEqual(labels.Merge(have.NodeSelector, want.NodeSelector), labels.Set(have.NodeSelector)) &&
		!slices.ContainsFunc(want.Tolerations, func(t corev1.Toleration) bool {
			return !slices.ContainsFunc(have.Tolerations, func(other corev1.Toleration) bool { return t.MatchToleration(&other) })
		})
	if wantErr != nil || haveErr != nil || !met {
		d.report(action.Blocked, v1alpha1.ReasonObjectRefused,
			"spec.nodePlacement of %s is not applied, since the operator overwrites it from the GitopsService; move it to the policy's own nodePlacement",
			defaultInstance)
	}
}

func placementOf(instance *unstructured.Unstructured) (placement foreign.NodePlacement, err error) {
	fields, _, err := unstructured.NestedMap(instance.Object, "spec", "nodePlacement")
	return placement, errors.Join(err, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &placement))
}

// touches reports whether applying the manifest would set a field, or remove it.
func (s sharedFields) touches(names []string) bool {
	var path fieldpath.Path
	for _, name := range names {
		path = append(path, fieldpath.PathElement{FieldName: &name})
	}
	_, declared, _ := unstructured.NestedFieldNoCopy(s.manifest.Object, names...)
	return declared || s.ours.Has(path)
}

// keep sets a field of the manifest to its live value, if applying the manifest would touch it.
func (s sharedFields) keep(names ...string) error {
	current, found, err := unstructured.NestedFieldNoCopy(s.live.Object, names...)
	if !found || !s.touches(names) {
		return err
	}
	return unstructured.SetNestedField(s.manifest.Object, current, names...)
}

// keepEntries adds to an atomic list in the manifest the live entries that another concern wrote. Like that concern,
// it puts each at the position of the entry that it replaces, or else at the end.
func keepEntries[T any](s sharedFields, written []T, replaces func(a, b T) bool, names ...string) error {
	if len(written) == 0 || !s.touches(names) {
		return nil
	}
	matches := func(entry any, other T) bool {
		var typed T
		fields, ok := entry.(map[string]any)
		return ok && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed) == nil && replaces(typed, other)
	}
	// A value that is not a list is left for the API server to reject.
	current, _, _ := unstructured.NestedSlice(s.live.Object, names...)
	list, _, _ := unstructured.NestedSlice(s.manifest.Object, names...)
	for _, entry := range current {
		i := slices.IndexFunc(written, func(w T) bool { return matches(entry, w) })
		if i < 0 {
			continue
		}
		if j := slices.IndexFunc(list, func(declared any) bool { return matches(declared, written[i]) }); j >= 0 {
			list[j] = entry
		} else {
			list = append(list, entry)
		}
	}
	if len(list) == 0 {
		return nil
	}
	return unstructured.SetNestedSlice(s.manifest.Object, list, names...)
}
