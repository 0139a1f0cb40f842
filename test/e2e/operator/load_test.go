package operator_test

import (
	"net/url"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
)

func TestTheRestOfTheClusterIsNotRead(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	c.Settle()
	start := time.Now()
	c.KillAgent() // A new process has to ask for all that it holds.
	c.Set(`{remediationAction: enforce, nodePlacement: {nodeSelector: {%s: ""}}}`, kubelet.WorkerLabel)
	c.AwaitCompliant("1.14.0")
	c.Settle()

	own := map[string]string{"deployments": "olm.owner=" + csv("1.14.0")}
	own["pods"] = c.Run("get", "deployments", "-n", home, "-l", own["deployments"],
		"-o=go-template={{range $k, $v := (index .items 0).spec.selector.matchLabels}}{{$k}}={{$v}}{{end}}")
	read := map[string]bool{}
	for _, request := range c.Requests(start) {
		assert.NotEmpty(t, request.Resource, "discovery: %s", request.URI)
		if request.IsWrite() {
			continue
		}
		read[request.Resource] = true
		uri, err := url.Parse(request.URI)
		require.NoError(t, err)
		labels, fields := uri.Query().Get("labelSelector"), uri.Query().Get("fieldSelector")
		assert.False(t, request.Verb == "watch" && labels == objects.CreatedForItemLabel, "a watch with nothing to prune: %s", uri)
		switch request.Resource {
		case "clusterserviceversions":
			assert.Equal(t, "!olm.copiedFrom", labels, uri)
		case "pods", "deployments", "statefulsets":
			// Of the operator's namespace, only its own Deployment and that one's pods are read.
			if selector, ok := own[request.Resource]; !ok || request.Namespace != home || labels != selector {
				assert.Equal(t, v1alpha1.DefaultArgoCD, request.Namespace, uri)
			}
		case "namespaces", "configmaps":
			assert.NotEmpty(t, labels+fields, uri)
		}
	}
	assert.True(t, read["pods"] && read["clusterserviceversions"], "the agent read only %v", read)

	rest := time.Now()
	c.Run("create", "namespace", "tenant")
	c.awaitOutput(csv("1.14.0"), "get", "csv", "-n", "tenant", "-o=jsonpath={.items[*].metadata.name}")
	c.awaitOutput("default", "get", "serviceaccounts", "-n", "tenant", "-o=jsonpath={.items[*].metadata.name}")
	c.Run("run", "app", "-n", "tenant", "--image=app:v1")
	c.assertAtRest(start, rest)
}

// assertAtRest checks that the agent has only watched since a time. If OLM has reconnected to a catalog since
// the start of the test, which it does when it likes, the agent also reads the PackageManifest at growing intervals.
func (c *cluster) assertAtRest(start, rest time.Time) {
	c.T.Helper()
	time.Sleep(agenttest.QuietPeriod)
	requests := c.Requests(rest)
	var catalogs operatorsv1alpha1.CatalogSourceList
	require.NoError(c.T, c.Client.List(c.Ctx, &catalogs))
	rereads := 0
	for _, catalog := range catalogs.Items {
		if state := catalog.Status.GRPCConnectionState; state != nil && !state.LastConnectTime.Time.Before(start.Truncate(time.Second)) {
			// They come at once, 2 seconds later and 6 seconds after that.
			rereads = 3
		}
	}
	for _, request := range requests {
		if request.Verb == "list" && request.Resource == "packagemanifests" && rereads > 0 {
			rereads--
			continue
		}
		assert.Equal(c.T, "watch", request.Verb, "a request at rest: %s", request)
	}
}
