package templates

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

const onlyInputs = "a template reads only ConfigMaps in the policy's namespace, and its own ManagedCluster"

func (r *run) label(all map[string]string, key string) (string, error) {
	r.lastRead = ""
	value, ok := all[key]
	if !ok {
		return "", fmt.Errorf("the ManagedCluster has no label %q: add it, or add | default", key)
	}
	return value, nil
}

func (r *run) fromConfigMap(namespace, name, key string) (string, error) {
	value, err := r.readKey(namespace, name, key)
	if err == nil && !value.found {
		r.lastRead = ""
		return "", fmt.Errorf("ConfigMap %s/%s has no key %q: add it, or add | default", r.in.Policy.Namespace, name, key)
	}
	return value.text, err
}

func (r *run) fromConfigMapOrZero(namespace, name, key string) (string, error) {
	value, err := r.readKey(namespace, name, key)
	return value.text, err
}

func (r *run) readKey(namespace, name, key string) (keyValue, error) {
	if err := r.open(namespace); err != nil {
		return keyValue{}, err
	}
	value := valueOf(r.in.ConfigMaps.Get(name), key)
	r.reads.add(subject{name: name, key: key, keyed: true}, func(in Inputs) bool { return valueOf(in.ConfigMaps.Get(name), key) == value })
	if !value.exists {
		return value, fmt.Errorf("there is no ConfigMap %s/%s to read the key %q from", r.in.Policy.Namespace, name, key)
	}
	r.lastRead = fmt.Sprintf("the key %q of ConfigMap %s/%s", key, r.in.Policy.Namespace, name)
	return value, nil
}

// keyValue is the outcome of reading one key.
type keyValue struct {
	text string
	// exists is set if the ConfigMap exists, and found if it has the key.
	exists, found bool
}

func valueOf(configMap *corev1.ConfigMap, key string) keyValue {
	if configMap == nil {
		return keyValue{}
	}
	text, found := configMap.Data[key]
	return keyValue{text: text, exists: true, found: found}
}

// open checks that the ConfigMaps of a namespace can be read.
func (r *run) open(namespace string) error {
	r.lastRead = ""
	if namespace != "" && namespace != r.in.Policy.Namespace {
		return fmt.Errorf("namespace %q cannot be read: %s", namespace, onlyInputs)
	}
	synced := r.in.ConfigMaps.Synced()
	r.reads.add(subject{sync: true}, func(in Inputs) bool { return in.ConfigMaps.Synced() == synced })
	if !synced {
		return ErrNotSynced
	}
	return nil
}

func (r *run) readConfigMap(namespace, name string) (*corev1.ConfigMap, error) {
	if err := r.open(namespace); err != nil {
		return nil, err
	}
	configMap := r.in.ConfigMaps.Get(name)
	r.reads.add(subject{name: name}, func(in Inputs) bool { return in.ConfigMaps.Get(name) == configMap })
	return configMap, nil
}

func (r *run) copyConfigMapData(namespace, name string) (string, error) {
	configMap, err := r.readConfigMap(namespace, name)
	if err != nil {
		return "", err
	}
	if configMap == nil {
		return "", fmt.Errorf("there is no ConfigMap %s/%s", r.in.Policy.Namespace, name)
	}
	if len(configMap.Data) == 0 {
		return "{}", nil
	}
	encoded, err := json.Marshal(configMap.Data)
	return string(encoded), err
}

func (r *run) lookup(apiVersion, kind, namespace, name string, selectors ...string) (map[string]any, error) {
	r.lastRead = ""
	switch {
	case apiVersion == clusterv1.GroupVersion.String() && kind == "ManagedCluster" && name == r.in.Cluster.Name:
		cluster := visibleCluster(r.in.Cluster)
		r.reads.add(subject{cluster: true}, func(in Inputs) bool { return sameCluster(cluster, in.Cluster) })
		r.lastRead = "the ManagedCluster"
		return runtime.DefaultUnstructuredConverter.ToUnstructured(cluster)
	case apiVersion != "v1" || kind != "ConfigMap":
		return nil, fmt.Errorf("lookup of %s %s %q is not available: %s", apiVersion, kind, name, onlyInputs)
	case name == "":
		return r.listConfigMaps(namespace, selectors)
	}
	configMap, err := r.readConfigMap(namespace, name)
	if err != nil {
		return nil, err
	}
	r.lastRead = fmt.Sprintf("ConfigMap %s/%s", r.in.Policy.Namespace, name)
	if configMap == nil {
		r.lastRead += ", which does not exist"
		return map[string]any{}, nil
	}
	return asObject(r.cache.get(cacheKey{operation: "lookup", configMap: configMap}, func() (any, error) { return visibleConfigMap(configMap) }))
}

func asObject(value any, err error) (map[string]any, error) {
	object, _ := value.(map[string]any)
	return object, err
}

// configMapList is the last list of ConfigMaps that was read.
type configMapList struct {
	all []*corev1.ConfigMap
	// version counts the changes of the list.
	version int
}

func (r *run) listConfigMaps(namespace string, selectors []string) (map[string]any, error) {
	text := strings.Join(selectors, ",")
	if err := r.charge(2 * slow * float64(len(text))); err != nil {
		return nil, err
	}
	selector, err := labels.Parse(text)
	if err = errors.Join(err, r.open(namespace)); err != nil {
		return nil, err
	}
	if all := r.in.ConfigMaps.List(); !slices.Equal(all, r.list.all) {
		r.list = configMapList{all: all, version: r.list.version + 1}
	}
	all := r.list.all
	r.reads.add(subject{list: true}, func(in Inputs) bool { return slices.Equal(in.ConfigMaps.List(), all) })
	if err := r.charge(float64(len(all)) * (elementSize + float64(len(text)))); err != nil {
		return nil, err
	}
	return asObject(r.cache.get(cacheKey{operation: "lookup", text: text, list: r.list.version}, func() (any, error) {
		return visibleList(all, selector)
	}))
}

// visibleList stops as soon as the list is too large to use.
func visibleList(all []*corev1.ConfigMap, selector labels.Selector) (any, error) {
	items := []any{}
	var s sizer
	for _, configMap := range all {
		if !selector.Matches(labels.Set(configMap.Labels)) {
			continue
		}
		item, err := visibleConfigMap(configMap)
		if err != nil {
			return nil, err
		}
		if s.add(item, 0); s.err != nil {
			return nil, s.err
		}
		items = append(items, item)
	}
	return map[string]any{"items": items}, nil
}

func visibleConfigMap(configMap *corev1.ConfigMap) (map[string]any, error) {
	return runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: visibleMeta(&configMap.ObjectMeta),
		Data:       configMap.Data,
		BinaryData: configMap.BinaryData,
	})
}

// visibleCluster returns a copy of what lookup shows. The manager caches no CA bundles, so they are
// left out for every caller.
func visibleCluster(cluster *clusterv1.ManagedCluster) *clusterv1.ManagedCluster {
	visible := cluster.DeepCopy()
	visible.TypeMeta = metav1.TypeMeta{APIVersion: clusterv1.GroupVersion.String(), Kind: "ManagedCluster"}
	visible.ObjectMeta = visibleMeta(&visible.ObjectMeta)
	for i := range visible.Spec.ManagedClusterClientConfigs {
		visible.Spec.ManagedClusterClientConfigs[i].CABundle = nil
	}
	return visible
}

// visibleMeta leaves out the API server's bookkeeping, which changes with every write.
func visibleMeta(m *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: m.Name, Namespace: m.Namespace, UID: m.UID, Labels: m.Labels, Annotations: m.Annotations}
}
