package store

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	addonscheme "open-cluster-management.io/api/client/addon/clientset/versioned/scheme"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned"
	clusterscheme "open-cluster-management.io/api/client/cluster/clientset/versioned/scheme"
	clusterv1client "open-cluster-management.io/api/client/cluster/clientset/versioned/typed/cluster/v1"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	workscheme "open-cluster-management.io/api/client/work/clientset/versioned/scheme"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/tolerant"
)

// A cluster writes to its own ManifestWorks, add-ons and ManagedCluster. The clients of those kinds
// decode with [tolerant.Decoder], so that it cannot stop the informers that all clusters share.

func tolerantWorks(config *rest.Config) (workclient.Interface, error) {
	c, err := tolerantClient(config, schema.GroupVersion(workv1.GroupVersion), workscheme.Codecs)
	return workclient.New(c), err
}

// tolerantAddOns serves only the add-on API's version v1beta1.
func tolerantAddOns(config *rest.Config) (addonclient.Interface, error) {
	c, err := tolerantClient(config, schema.GroupVersion(addonv1beta1.GroupVersion), addonscheme.Codecs)
	return addonclient.New(c), err
}

func tolerantClusters(config *rest.Config) (clusterclient.Interface, error) {
	others, err := clusterclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c, err := tolerantClient(config, schema.GroupVersion(clusterv1.GroupVersion), clusterscheme.Codecs)
	return clusterClients{Interface: others, v1: clusterv1client.New(c)}, err
}

type clusterClients struct {
	clusterclient.Interface

	v1 clusterv1client.ClusterV1Interface
}

func (c clusterClients) ClusterV1() clusterv1client.ClusterV1Interface { return c.v1 }

func tolerantClient(config *rest.Config, version schema.GroupVersion, codecs serializer.CodecFactory) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &version
	config.NegotiatedSerializer = tolerantSerializer{codecs.WithoutConversion()}
	return rest.RESTClientFor(config)
}

type tolerantSerializer struct{ runtime.NegotiatedSerializer }

func (s tolerantSerializer) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return s.NegotiatedSerializer.DecoderToVersion(tolerant.Decoder(decoder), version)
}
