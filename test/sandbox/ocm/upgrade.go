package ocm

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
)

// UpgradeAPIs gives a hub that was started with [WriteOldCRDs] the present CRDs. As on a real hub,
// the add-on API is still stored as v1alpha1, and a webhook converts it. The webhook is a stand-in
// that calls the API module's conversions. OCM's controllers and agents keep running as they are.
func (h *Hub) UpgradeAPIs(ctx context.Context) error {
	pair, err := h.kube.CA.IssueServing()
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return err
	}
	h.webhook = httptest.NewUnstartedServer(conversionWebhook{h.kube.Client.Scheme()})
	h.webhook.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	h.webhook.StartTLS()
	// The API server's egress proxy lets through only this name for the machine itself.
	url := strings.Replace(h.webhook.URL, "127.0.0.1", "localhost", 1)

	crds, err := writeCRDs(ctx, filepath.Join(h.kube.Dir, "upgraded-crds"), apiModule, "v1beta1", func(crd *apiextensionsv1.CustomResourceDefinition) {
		if slices.Contains(ocmapi.AddOnResources, crd.Spec.Names.Plural) {
			store(crd, "v1alpha1")
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook: &apiextensionsv1.WebhookConversion{
					ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: h.kube.CA.Cert}, ConversionReviewVersions: []string{"v1"},
				},
			}
		}
	})
	if err != nil {
		return err
	}
	return h.kube.InstallCRDs(ctx, crds.Hub)
}

type conversionWebhook struct{ scheme *runtime.Scheme }

func (c conversionWebhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, fmt.Sprint("not a conversion request: ", err), http.StatusBadRequest)
		return
	}
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, object := range review.Request.Objects {
		converted, err := c.convert(object.Raw, review.Request.DesiredAPIVersion)
		if err != nil {
			review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
			break
		}
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: converted})
	}
	review.Request = nil
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	_ = json.NewEncoder(w).Encode(review) // The API server reports a reply that is cut short.
}

func (c conversionWebhook) convert(data []byte, apiVersion string) (runtime.Object, error) {
	version, versionErr := schema.ParseGroupVersion(apiVersion)
	object, decodeErr := runtime.Decode(serializer.NewCodecFactory(c.scheme).UniversalDeserializer(), data)
	if err := errors.Join(versionErr, decodeErr); err != nil {
		return nil, err
	}
	converted, err := c.scheme.ConvertToVersion(object, version)
	if addOn, ok := converted.(*addonv1alpha1.ManagedClusterAddOn); ok {
		for i, ref := range addOn.Status.ConfigReferences {
			if ref.DesiredConfig != nil {
				addOn.Status.ConfigReferences[i].ConfigReferent = ref.DesiredConfig.ConfigReferent //nolint:staticcheck // Deprecated, but required.
			}
		}
	}
	return converted, err
}
