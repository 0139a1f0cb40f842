package watch

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// source identifies one list or watch request, and so one informer.
type source struct {
	read.Query
	kind   schema.GroupVersionKind
	goType reflect.Type
}

func (s *Set) source(prototype client.Object, q read.Query) (source, error) {
	kind, err := s.client.GroupVersionKindFor(prototype)
	return source{Query: q, kind: kind, goType: reflect.TypeOf(prototype)}, err
}

func matches(q read.Query, obj client.Object) bool {
	selector, err := labels.Parse(q.Labels)
	return err == nil && selector.Matches(labels.Set(obj.GetLabels())) &&
		(q.Namespace == "" || q.Namespace == obj.GetNamespace()) &&
		(q.Name == "" || q.Name == obj.GetName())
}

func (s source) newList(scheme *runtime.Scheme) (client.ObjectList, error) {
	kind := s.kind.GroupVersion().WithKind(s.kind.Kind + "List")
	var list runtime.Object
	switch s.goType {
	case reflect.TypeFor[*metav1.PartialObjectMetadata]():
		list = &metav1.PartialObjectMetadataList{}
	case reflect.TypeFor[*unstructured.Unstructured]():
		list = &unstructured.UnstructuredList{}
	default:
		var err error
		if list, err = scheme.New(kind); err != nil {
			return nil, err
		}
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	if list, ok := list.(client.ObjectList); ok {
		return list, nil
	}
	return nil, fmt.Errorf("%s is not a list", kind)
}

func (s source) options(raw metav1.ListOptions) *client.ListOptions {
	raw.LabelSelector = s.Labels
	if s.Name != "" {
		raw.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, s.Name).String()
	}
	if s.Node != "" {
		// The API server's watch cache indexes pods by node. Without resourceVersion 0, a server before Kubernetes
		// 1.31 would read every pod of the cluster from etcd instead.
		raw.FieldSelector, raw.ResourceVersion = fields.OneTermEqualSelector("spec.nodeName", s.Node).String(), "0"
	}
	return &client.ListOptions{Namespace: s.Namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

func (s source) listWatch(c client.WithWatch) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			list, err := s.newList(c.Scheme())
			if err != nil {
				return nil, err
			}
			if s.PageSize > 0 {
				// The API server may ignore the limit of a list that names a resourceVersion.
				raw.Limit, raw.ResourceVersion, raw.ResourceVersionMatch = s.PageSize, "", ""
			}
			return list, c.List(ctx, list, s.options(raw))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (apiwatch.Interface, error) {
			list, err := s.newList(c.Scheme())
			if err != nil {
				return nil, err
			}
			return c.Watch(ctx, list, s.options(raw))
		},
	}
}
