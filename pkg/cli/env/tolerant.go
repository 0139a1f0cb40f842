package env

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/tolerant"
)

// tolerantClient reads as the manager does: a malformed status that a cluster has written fails no request.
type tolerantClient struct{ client.WithWatch }

func (c tolerantClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := c.WithWatch.List(ctx, list, options...)
	kind, kindErr := c.GroupVersionKindFor(list)
	if !undecodable(err) || kindErr != nil {
		return err
	}
	raw := &unstructured.UnstructuredList{}
	raw.SetGroupVersionKind(kind)
	if err := c.WithWatch.List(ctx, raw, options...); err != nil {
		return err
	}
	return c.decode(raw, list)
}

func (c tolerantClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := c.WithWatch.Get(ctx, key, object, options...)
	kind, kindErr := c.GroupVersionKindFor(object)
	// No cluster writes a policy or a target, and a command must not act on a part of one.
	if !undecodable(err) || kindErr != nil || kind.Group == v1alpha1.Group {
		return err
	}
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(kind)
	if err := c.WithWatch.Get(ctx, key, raw, options...); err != nil {
		return err
	}
	return c.decode(raw, object)
}

// undecodable reports whether an error came neither from the API server nor from the network.
func undecodable(err error) bool {
	return err != nil && !errors.As(err, new(apierrors.APIStatus)) && !errors.As(err, new(*url.Error))
}

func (c tolerantClient) decode(raw json.Marshaler, into runtime.Object) error {
	data, err := raw.MarshalJSON()
	if err != nil {
		return err
	}
	return runtime.DecodeInto(tolerant.Decoder(serializer.NewCodecFactory(c.Scheme()).UniversalDeserializer()), data, into)
}
