// Package preflight checks that a hub can run the manager, and says what it lacks if it cannot.
// Without that, the manager would wait for its caches for ever.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Timeout is how long the client that is given to Check should wait for each answer.
const Timeout = 30 * time.Second

// Helm installs a chart's CRDs once, and never upgrades them.
const updateCommand = "helm show crds CHART | kubectl apply --server-side --force-conflicts -f -"

type api struct {
	groupVersion string
	resources    []string
}

// ocmAPIs returns what the manager reads and writes.
func ocmAPIs(addOns ocmapi.AddOnAPI) []api {
	return []api{
		{string(addOns), ocmapi.AddOnResources},
		{"cluster.open-cluster-management.io/v1", []string{"managedclusters"}},
		{"cluster.open-cluster-management.io/v1beta2", []string{"managedclustersets", "managedclustersetbindings"}},
		{"work.open-cluster-management.io/v1", []string{"manifestworks"}},
	}
}

// Check returns an error that says what the hub lacks, and how to get it.
func Check(ctx context.Context, client apiextensionsclient.Interface) error {
	if err := CheckOCM(client.Discovery()); err != nil {
		return err
	}
	return CheckCRDs(ctx, client)
}

// CheckCRDs returns an error unless the hub has the add-on's CRDs, as of this release or a later one.
func CheckCRDs(ctx context.Context, client apiextensionsclient.Interface) error {
	var errs []error
	for _, kind := range manifests.HubKinds {
		errs = append(errs, checkCRD(ctx, client, manifests.CRD(kind)))
	}
	return errors.Join(errs...)
}

// Unmet is a requirement that the hub does not meet. Any other error means that it could not be asked.
type Unmet struct {
	// Problem is what is wrong, and Fix what to do about it.
	Problem, Fix string
}

func (u *Unmet) Error() string { return u.Problem + "; " + u.Fix }

// CheckOCM returns an error unless the hub serves the OCM APIs that the manager needs.
func CheckOCM(client discovery.ServerResourcesInterface) error {
	addOns, err := ocmapi.DiscoverAddOnAPI(client)
	if err != nil {
		return err
	}
	for _, api := range ocmAPIs(addOns) {
		missing, err := ocmapi.Missing(client, api.groupVersion, api.resources)
		if err != nil {
			return err
		}
		if len(missing) > 0 {
			return &Unmet{
				Problem: fmt.Sprintf("this cluster does not serve %s in %s", text.List(missing), api.groupVersion),
				Fix:     "the add-on needs a hub with ACM 2.13 (MCE 2.8, OCM 0.15) or newer",
			}
		}
	}
	return nil
}

func checkCRD(ctx context.Context, client apiextensionsclient.Interface, want *apiextensionsv1.CustomResourceDefinition) error {
	got, err := client.ApiextensionsV1().CustomResourceDefinitions().Get(ctx, want.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &Unmet{Problem: fmt.Sprintf("CRD %s is not installed", want.Name), Fix: "install it with: " + updateCommand}
	}
	if err != nil {
		return fmt.Errorf("reading CRD %s: %w", want.Name, err)
	}
	if missing := lacks(got, want); len(missing) > 0 {
		return &Unmet{Problem: fmt.Sprintf("CRD %s is outdated (it lacks %s)", want.Name, text.List(missing)), Fix: "update it with: " + updateCommand}
	}
	return nil
}
