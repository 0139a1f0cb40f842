// Package ocmapi lets code that is typed on OCM's add-on API v1beta1 work on every supported hub.
//
// ACM 2.13 to 2.15 (OCM 0.15 to 1.1) serve that API only as v1alpha1, and their ManifestWorks cannot
// ask for feedback as it changes. [Discover] finds out which kind a hub is, and [Adapt] converts the
// requests and responses of every client that is built from a rest.Config.
package ocmapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi3"
	"k8s.io/klog/v2"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
)

// AddOnAPI is a version of OCM's add-on API, as in an object's apiVersion.
type AddOnAPI string

// The versions of the add-on API.
const (
	V1alpha1 AddOnAPI = addonv1beta1.GroupName + "/v1alpha1"
	V1beta1  AddOnAPI = addonv1beta1.GroupName + "/v1beta1"
)

const (
	clusterManagementAddOns = "clustermanagementaddons"
	managedClusterAddOns    = "managedclusteraddons"
)

// AddOnResources are the resources of the add-on API that the manager uses.
var AddOnResources = []string{clusterManagementAddOns, managedClusterAddOns, "addondeploymentconfigs"}

// Hub is what differs between the hubs of supported OCM releases.
type Hub struct {
	// AddOnAPI is the version of the add-on API to use.
	AddOnAPI AddOnAPI
	// WatchFeedback means that a ManifestWork may ask for its feedback as it changes.
	WatchFeedback bool
}

// FeedbackAge is how old a cluster's report may be when it reaches the hub.
func (h Hub) FeedbackAge() time.Duration {
	if h.WatchFeedback {
		return 0
	}
	return feedback.PolledAge
}

// Discover asks a hub what it serves. Every authenticated user has the rights for that.
func Discover(client discovery.DiscoveryInterface) (Hub, error) {
	addOnAPI, err := DiscoverAddOnAPI(client)
	if err != nil {
		return Hub{}, err
	}
	document, err := openapi3.NewRoot(client.OpenAPIV3()).GVSpecAsMap(schema.GroupVersion(workv1.GroupVersion))
	if err != nil {
		return Hub{}, fmt.Errorf("asking the hub for the schema of ManifestWorks: %w", err)
	}
	_, watch, err := unstructured.NestedFieldNoCopy(document, "components", "schemas", "io.open-cluster-management.work.v1.ManifestWork",
		"properties", "spec", "properties", "manifestConfigs", "items", "properties", "feedbackScrapeType")
	if err != nil {
		return Hub{}, fmt.Errorf("reading the schema of ManifestWorks: %w", err)
	}
	return Hub{AddOnAPI: addOnAPI, WatchFeedback: watch}, nil
}

// DiscoverAddOnAPI returns v1beta1 if the hub serves all the [AddOnResources] in it, and otherwise v1alpha1.
func DiscoverAddOnAPI(client discovery.ServerResourcesInterface) (AddOnAPI, error) {
	missing, err := Missing(client, string(V1beta1), AddOnResources)
	switch {
	case err != nil:
		return "", err
	case len(missing) > 0:
		return V1alpha1, nil
	default:
		return V1beta1, nil
	}
}

// Missing returns those of the resources that the hub does not serve in a group and version.
func Missing(client discovery.ServerResourcesInterface, groupVersion string, resources []string) ([]string, error) {
	served, err := client.ServerResourcesForGroupVersion(groupVersion)
	if apierrors.IsNotFound(err) {
		return resources, nil
	} else if err != nil {
		return nil, fmt.Errorf("asking the hub which APIs it serves: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(resources), func(name string) bool {
		return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == name })
	}), nil
}

// ErrUpgraded is returned by [Hub.AwaitUpgrade].
var ErrUpgraded = errors.New("the hub's OCM has been upgraded, so the manager exits in order to start again with its newer APIs")

// AwaitUpgrade returns [ErrUpgraded] once the hub serves something else than h, or nil when the
// context ends. A hub that has everything already is not asked again.
func (h Hub) AwaitUpgrade(ctx context.Context, client discovery.DiscoveryInterface, interval time.Duration) error {
	if h == (Hub{AddOnAPI: V1beta1, WatchFeedback: true}) {
		return nil
	}
	err := wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (bool, error) {
		now, err := Discover(client)
		if err != nil {
			klog.FromContext(ctx).Error(err, "Cannot tell whether the hub's OCM has been upgraded")
		} else if now != h {
			return false, ErrUpgraded
		}
		return false, nil
	})
	if wait.Interrupted(err) {
		return nil
	}
	return err
}
