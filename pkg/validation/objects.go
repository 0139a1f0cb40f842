package validation

import (
	"bytes"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// item is the part of a manifest that is the same for every kind.
type item struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Status          map[string]any    `json:"status"`
}

// identity says which object an item is.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

// checkedItem is the result of checking one item by itself.
type checkedItem struct {
	raw      []byte
	id       identity
	problems field.ErrorList
}

// objects checks the shape of each item. The cluster's API server checks the rest.
func (v *Validator) objects(spec *v1alpha1.GitOpsInstallSpec, path *field.Path) field.ErrorList {
	own := identity{schema.GroupKind{Kind: "ConfigMap"}, spec.Operator.InstallNamespace(), v1alpha1.ClusterInfoName}
	seen := map[identity]int{}
	var errs field.ErrorList
	for i, raw := range spec.Objects.Items {
		path := path.Child("items").Index(i)
		if i == len(v.items) {
			v.items = append(v.items, checkItem(raw.Raw, path))
		} else if !bytes.Equal(v.items[i].raw, raw.Raw) {
			v.items[i] = checkItem(raw.Raw, path)
		}
		if problems := v.items[i].problems; len(problems) > 0 {
			errs = append(errs, problems...)
			continue
		}
		id := v.items[i].id
		if first, repeated := seen[id]; repeated {
			duplicate := field.Duplicate(path, id.kind.Kind+" "+id.name)
			duplicate.Detail = "it is the same object as " + field.NewPath("items").Index(first).String()
			errs = append(errs, duplicate)
			continue
		}
		if seen[id] = i; id == own {
			errs = append(errs, field.Forbidden(path, "the agent writes ConfigMap "+own.name+" itself; use clusterInfo.data"))
		}
	}
	return errs
}

func checkItem(raw []byte, path *field.Path) checkedItem {
	var it item
	if err := json.Unmarshal(raw, &it); err != nil {
		return checkedItem{raw: raw, problems: field.ErrorList{field.Invalid(path, field.OmitValueType{}, "is not a manifest: "+err.Error())}}
	}
	return checkedItem{raw: raw, id: identity{it.GroupVersionKind().GroupKind(), it.Metadata.Namespace, it.Metadata.Name}, problems: it.check(path)}
}

func (it *item) check(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if version, err := schema.ParseGroupVersion(it.APIVersion); it.APIVersion == "" {
		errs = append(errs, field.Required(path.Child("apiVersion"), ""))
	} else if err != nil || len(k8svalidation.IsDNS1035Label(version.Version)) > 0 {
		errs = append(errs, field.Invalid(path.Child("apiVersion"), it.APIVersion, "must be a version or group/version"))
	}
	switch {
	case it.Kind == "":
		errs = append(errs, field.Required(path.Child("kind"), ""))
	case it.Kind == "List" || strings.HasSuffix(it.Kind, "List") && it.Metadata.Name == "":
		return append(errs, field.Invalid(path.Child("kind"), it.Kind, "make each of the list's objects an item"))
	}
	if len(it.Status) > 0 {
		errs = append(errs, field.Forbidden(path.Child("status"), "the cluster sets it"))
	}
	return append(errs, itemMetadata(&it.Metadata, path.Child("metadata"))...)
}

func itemMetadata(m *metav1.ObjectMeta, path *field.Path) field.ErrorList {
	errs := optional(m.Namespace, path.Child("namespace"), k8svalidation.IsDNS1123Label)
	if m.Name == "" {
		errs = append(errs, field.Required(path.Child("name"), ""))
	}
	errs = append(errs, optional(m.Name, path.Child("name"), content.IsPathSegmentName)...)
	errs = append(errs, metav1validation.ValidateLabels(m.Labels, path.Child("labels"))...)
	errs = append(errs, apivalidation.ValidateAnnotations(m.Annotations, path.Child("annotations"))...)
	for name, set := range map[string]bool{
		"uid":                        m.UID != "",
		"resourceVersion":            m.ResourceVersion != "",
		"generation":                 m.Generation != 0,
		"selfLink":                   m.GetSelfLink() != "",
		"creationTimestamp":          !m.CreationTimestamp.IsZero(),
		"deletionTimestamp":          m.DeletionTimestamp != nil,
		"deletionGracePeriodSeconds": m.DeletionGracePeriodSeconds != nil,
		"managedFields":              len(m.ManagedFields) > 0,
	} {
		if set {
			errs = append(errs, field.Forbidden(path.Child(name), "the cluster sets it"))
		}
	}
	for name, values := range map[string]map[string]string{"labels": m.Labels, "annotations": m.Annotations} {
		for key, value := range values {
			if name == "annotations" && key == v1alpha1.PruneCascadeAnnotation {
				if value != "true" && value != "false" {
					errs = append(errs, field.NotSupported(path.Child(name).Key(key), value, []string{"true", "false"}))
				}
			} else if strings.HasPrefix(key, v1alpha1.Group+"/") {
				errs = append(errs, field.Forbidden(path.Child(name).Key(key), "the agent keeps its records under this prefix"))
			}
		}
	}
	return errs
}
