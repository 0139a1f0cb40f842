package env

import (
	"context"
	"errors"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/tolerant"
)

// tolerantClient lists as the manager does: a malformed status that one cluster has written does not fail the whole list.
type tolerantClient struct{ client.WithWatch }

func (c tolerantClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := c.WithWatch.List(ctx, list, options...)
	if err == nil || errors.As(err, new(apierrors.APIStatus)) || errors.As(err, new(*url.Error)) {
		return err
	}
	kind, kindErr := c.GroupVersionKindFor(list)
	if kindErr != nil {
		return err
	}
	raw := &unstructured.UnstructuredList{}
	raw.SetGroupVersionKind(kind)
	if err := c.WithWatch.List(ctx, raw, options...); err != nil {
		return err
	}
	data, err := raw.MarshalJSON()
	if err != nil {
		return err
	}
	return runtime.DecodeInto(tolerant.Decoder(serializer.NewCodecFactory(c.Scheme()).UniversalDeserializer()), data, list)
}
