// Package preflight checks that a hub can run the manager, so that one which cannot gets a message
// at once instead of a manager that waits for its caches for ever.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Timeout is how long the client that is given to Check should wait for each answer.
const Timeout = 30 * time.Second

// Helm installs a chart's CRDs once, and never upgrades them.
const updateCommand = "helm show crds CHART | kubectl apply --server-side --force-conflicts -f -"

// ocmAPIs is what the manager reads and writes. The add-on API v1beta1 came with OCM 1.2.
var ocmAPIs = []struct {
	groupVersion string
	resources    []string
}{
	{"addon.open-cluster-management.io/v1beta1", []string{"clustermanagementaddons", "managedclusteraddons", "addondeploymentconfigs"}},
	{"cluster.open-cluster-management.io/v1", []string{"managedclusters"}},
	{"cluster.open-cluster-management.io/v1beta2", []string{"managedclustersets", "managedclustersetbindings"}},
	{"work.open-cluster-management.io/v1", []string{"manifestworks"}},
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
	return errors.Join(checkCRD(ctx, client, manifests.CRD(manifests.Policies)), checkCRD(ctx, client, manifests.CRD(manifests.Targets)))
}

// Unmet is a requirement that the hub does not meet. Any other error means that it could not be asked.
type Unmet struct {
	// Problem is what is wrong, and Fix what to do about it.
	Problem, Fix string
}

func (u *Unmet) Error() string { return u.Problem + "; " + u.Fix }

// CheckOCM returns an error unless the hub serves the OCM APIs that the manager needs.
func CheckOCM(client discovery.ServerResourcesInterface) error {
	for _, api := range ocmAPIs {
		served, err := client.ServerResourcesForGroupVersion(api.groupVersion)
		if apierrors.IsNotFound(err) {
			served = &metav1.APIResourceList{}
		} else if err != nil {
			return fmt.Errorf("asking the hub which APIs it serves: %w", err)
		}
		for _, resource := range api.resources {
			if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource }) {
				return &Unmet{
					Problem: fmt.Sprintf("this cluster does not serve %s in %s", resource, api.groupVersion),
					Fix:     "the manager needs a hub with OCM 1.2 or newer",
				}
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
