package olm

import (
	"context"
	"errors"
	"fmt"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// Each run of an InstallPlan replaces the bundle's CRDs, and with them the conversion webhook that OLM has set for
// the CSV. OLM sets it again when it next syncs the CSV, but a change of a CRD does not start a sync.

// lostWebhook is a conversion webhook of a CSV that its CRD does not have.
type lostWebhook struct {
	crd     *apiextensionsv1.CustomResourceDefinition
	service client.ObjectKey
}

// startResync has OLM sync a CSV as soon as a CRD loses its webhook. Left alone, OLM may wait 6 minutes.
func (o *OLM) startResync(ctx context.Context) (err error) {
	crds := &metav1.PartialObjectMetadata{}
	crds.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if o.resync, err = loop.New(ctx, o.cluster, "olm-resync", crds); err != nil {
		return err
	}
	o.resync.Run(func(ctx context.Context) error {
		csvs, err := o.csvs(ctx)
		if err != nil {
			return err
		}
		lost, err := o.lostWebhooks(ctx, csvs)
		for _, webhook := range lost {
			// OLM syncs a CSV when an object that it owns changes. With no Service, it has yet to install the CSV.
			service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: webhook.service.Namespace, Name: webhook.service.Name}}
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"sandbox/crd-generation":"%d"}}}`, webhook.crd.Generation)
			err = errors.Join(err, client.IgnoreNotFound(o.cluster.Client.Patch(ctx, service, client.RawPatch(types.MergePatchType, patch))))
		}
		return err
	})
	return nil
}

// csvs lists the CSVs that are not copies.
func (o *OLM) csvs(ctx context.Context) ([]operatorsv1alpha1.ClusterServiceVersion, error) {
	originals, err := labels.Parse("!" + operatorsv1alpha1.CopiedLabelKey)
	if err != nil {
		return nil, err
	}
	list := &operatorsv1alpha1.ClusterServiceVersionList{}
	err = o.cluster.Client.List(ctx, list, client.MatchingLabelsSelector{Selector: originals})
	return list.Items, err
}

// lostWebhooks goes by the CA, as OLM does: a bundle's own settings have none.
func (o *OLM) lostWebhooks(ctx context.Context, csvs []operatorsv1alpha1.ClusterServiceVersion) (lost []lostWebhook, err error) {
	for _, csv := range csvs {
		for _, webhook := range csv.Spec.WebhookDefinitions {
			for _, name := range webhook.ConversionCRDs {
				crd := &apiextensionsv1.CustomResourceDefinition{}
				if err := o.cluster.Client.Get(ctx, client.ObjectKey{Name: name}, crd); client.IgnoreNotFound(err) != nil {
					return nil, err
				}
				if c := crd.Spec.Conversion; c != nil && (c.Webhook == nil || len(c.Webhook.ClientConfig.CABundle) == 0) {
					lost = append(lost, lostWebhook{crd, client.ObjectKey{Namespace: csv.Namespace, Name: webhook.DomainName() + "-service"}})
				}
			}
		}
	}
	return lost, nil
}

// AwaitInstalled waits until every approved InstallPlan has finished, and every CSV has succeeded
// and has its conversion webhooks. A CSV can succeed while its plan still runs.
func (o *OLM) AwaitInstalled(ctx context.Context) error {
	return kube.Await(ctx, startTimeout, "OLM to finish installing", func(ctx context.Context) error {
		if err := o.checkPlansFinished(ctx); err != nil {
			return err
		}
		csvs, err := o.csvs(ctx)
		if err != nil {
			return err
		}
		lost, err := o.lostWebhooks(ctx, csvs)
		for _, webhook := range lost {
			err = errors.Join(err, fmt.Errorf("CRD %s does not have its conversion webhook", webhook.crd.Name))
		}
		if err != nil {
			return err
		}
		// A repair takes the CSV through Pending, so its phase must be read after the CRDs.
		csvs, err = o.csvs(ctx)
		for _, csv := range csvs {
			if csv.Status.Phase != operatorsv1alpha1.CSVPhaseSucceeded {
				err = errors.Join(err, fmt.Errorf("CSV %s is %s: %s", csv.Name, csv.Status.Phase, csv.Status.Message))
			}
		}
		return err
	})
}
