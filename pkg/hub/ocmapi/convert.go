package ocmapi

import (
	"bytes"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
)

// converter turns JSON of one version of the add-on API into the other.
//
// It decodes only the fields that differ, and copies the rest as it is. So it converts a merge
// patch just as it does a whole object, it keeps the hash of a spec, and a status that Go's types
// cannot hold reaches the decoder that knows what to do with it.
type converter struct {
	from, to AddOnAPI
	lists    []list
}

// list is a field that differs between the versions. All are lists, which a merge patch replaces whole.
type list struct {
	resource, parent string
	// from and to are the field's names.
	from, to string
	// convert is nil if only the name differs.
	convert func(json.RawMessage) (json.RawMessage, error)
}

// A field that only v1alpha1 has, such as spec.installNamespace, is left in a response, where typed
// clients ignore it. The two versions of an AddOnDeploymentConfig have the same fields.
var (
	toV1alpha1 = converter{from: V1beta1, to: V1alpha1, lists: []list{
		{clusterManagementAddOns, "spec", "defaultConfigs", "supportedConfigs", typed(supportedConfigs)},
		{clusterManagementAddOns, "status", "defaultConfigReferences", "defaultconfigReferences", nil},
		{managedClusterAddOns, "status", "configReferences", "configReferences", each(namedConfigReference)},
		{managedClusterAddOns, "status", "registrations", "registrations", each(addonv1beta1.Convert_v1beta1_RegistrationConfig_To_v1alpha1_RegistrationConfig)},
	}}
	toV1beta1 = converter{from: V1alpha1, to: V1beta1, lists: []list{
		{clusterManagementAddOns, "spec", "supportedConfigs", "defaultConfigs", typed(defaultConfigs)},
		{clusterManagementAddOns, "status", "defaultconfigReferences", "defaultConfigReferences", nil},
		{managedClusterAddOns, "status", "registrations", "registrations", each(addonv1beta1.Convert_v1alpha1_RegistrationConfig_To_v1beta1_RegistrationConfig)},
	}}
)

func supportedConfigs(in []addonv1beta1.AddOnConfig) ([]addonv1alpha1.ConfigMeta, error) {
	var out addonv1alpha1.ClusterManagementAddOnSpec
	err := addonv1beta1.Convert_v1beta1_ClusterManagementAddOnSpec_To_v1alpha1_ClusterManagementAddOnSpec(
		&addonv1beta1.ClusterManagementAddOnSpec{DefaultConfigs: in}, &out, nil)
	return out.SupportedConfigs, err //nolint:staticcheck // It is the only such field of v1alpha1.
}

func defaultConfigs(in []addonv1alpha1.ConfigMeta) ([]addonv1beta1.AddOnConfig, error) {
	var out addonv1beta1.ClusterManagementAddOnSpec
	err := addonv1beta1.Convert_v1alpha1_ClusterManagementAddOnSpec_To_v1beta1_ClusterManagementAddOnSpec(
		&addonv1alpha1.ClusterManagementAddOnSpec{SupportedConfigs: in}, &out, nil)
	return out.DefaultConfigs, err
}

// namedConfigReference also fills in the name, which v1alpha1 requires beside that of the desired config.
func namedConfigReference(in *addonv1beta1.ConfigReference, out *addonv1alpha1.ConfigReference, scope conversion.Scope) error {
	err := addonv1beta1.Convert_v1beta1_ConfigReference_To_v1alpha1_ConfigReference(in, out, scope)
	if out.DesiredConfig != nil {
		out.ConfigReferent = out.DesiredConfig.ConfigReferent //nolint:staticcheck // Deprecated, but required.
	}
	return err
}

func typed[In, Out any](convert func(In) (Out, error)) func(json.RawMessage) (json.RawMessage, error) {
	return func(data json.RawMessage) (json.RawMessage, error) {
		var in In
		if err := json.Unmarshal(data, &in); err != nil {
			return nil, err
		}
		out, err := convert(in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
}

func each[In, Out any](convert func(*In, *Out, conversion.Scope) error) func(json.RawMessage) (json.RawMessage, error) {
	return typed(func(in []In) ([]Out, error) {
		out := make([]Out, len(in))
		for i := range in {
			if err := convert(&in[i], &out[i], nil); err != nil {
				return nil, err
			}
		}
		return out, nil
	})
}

// fields is a JSON object whose values have not been decoded.
type fields map[string]json.RawMessage

// edit changes the object under a key. It leaves alone a value that is no object, such as null.
func (f fields) edit(key string, change func(fields) error) error {
	if !bytes.HasPrefix(f[key], []byte("{")) {
		return nil
	}
	var child fields
	err := json.Unmarshal(f[key], &child)
	if err == nil {
		err = change(child)
	}
	if err == nil {
		f[key], err = json.Marshal(child)
	}
	return err
}

// replace changes the value under a key, and moves it to another. A null, which in a merge patch
// removes a field, stays null.
func (f fields) replace(from, to string, convert func(json.RawMessage) (json.RawMessage, error)) (err error) {
	value, found := f[from]
	if !found {
		return nil
	}
	if convert != nil && string(value) != "null" {
		if value, err = convert(value); err != nil {
			return fmt.Errorf("%s: %w", from, err)
		}
	}
	delete(f, from)
	f[to] = value
	return nil
}

// object converts one object of a resource, or a merge patch of one.
func (c converter) object(resource string, data []byte) ([]byte, error) {
	var object fields
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, err
	}
	if err := c.fields(resource, object); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

func (c converter) fields(resource string, object fields) error {
	// A discovery document has a groupVersion.
	for _, key := range []string{"apiVersion", "groupVersion"} {
		if string(object[key]) == `"`+string(c.from)+`"` {
			object[key] = []byte(`"` + c.to + `"`)
		}
	}
	for _, l := range c.lists {
		if l.resource != resource {
			continue
		}
		if err := object.edit(l.parent, func(parent fields) error { return parent.replace(l.from, l.to, l.convert) }); err != nil {
			return err
		}
	}
	return object.edit("metadata", func(metadata fields) error {
		return metadata.replace("ownerReferences", "ownerReferences", typed(c.owners))
	})
}

func (c converter) owners(owners []metav1.OwnerReference) ([]metav1.OwnerReference, error) {
	for i := range owners {
		if owners[i].APIVersion == string(c.from) {
			owners[i].APIVersion = string(c.to)
		}
	}
	return owners, nil
}
