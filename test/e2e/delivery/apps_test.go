package delivery_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/gitrepo"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const (
	devApps = "dev-local-cluster-cluster-banner dev-local-cluster-hello-world dev-local-cluster-late"
	// lateApp has no namespace until nearly the end.
	lateApp = "dev-local-cluster-late"
)

// register does the job of ACM's GitOpsCluster controller: it gives Argo CD a cluster's address, and an administrator's credentials.
func (s *story) register(t *testing.T, name, server string) {
	pair, err := s.Hub.CA.IssueClient("argocd", "system:masters")
	require.NoError(t, err)
	encode := base64.StdEncoding.EncodeToString
	require.NoError(t, s.Hub.Apply(t.Context(), fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %[1]s-cluster-secret, namespace: %[2]s, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData:
  name: %[1]s
  server: %[3]s
  config: '{"tlsClientConfig": {"caData": %[4]q, "certData": %[5]q, "keyData": %[6]q}}'
`, name, argoCD, server, encode(s.Hub.CA.Cert), encode(pair.Cert), encode(pair.Key))))
}

func (s *story) commitApps(t *testing.T) {
	files, err := gitrepo.Read(examples+"/delivery/apps", "apps")
	require.NoError(t, err)
	files["apps/late/late.yaml"] = configMap("late", "1")
	s.commit(t, "dev", files)
	s.commit(t, "staging", gitrepo.Files{"README": "No apps."})
	s.commit(t, "prod", gitrepo.Files{"apps/shop/shop.yaml": configMap("shop", "1"), "apps/bank/bank.yaml": configMap("bank", "1")})
}

func (s *story) devApps(t *testing.T) {
	const hello = "dev-local-cluster-hello-world"
	s.awaitGenerated(t, "dev", devApps)
	s.awaitApp(t, "dev-local-cluster-cluster-banner", fleet.SyncedAndHealthy)
	s.kubectl(t, "get", "consolenotification", "cluster-banner")

	s.push(t, "dev", gitrepo.Files{"apps/hello-world/extra.yaml": configMap("extra", "1")}, hello, fleet.SyncedAndHealthy)
	s.kubectl(t, "get", "deployment/hello-world", "configmap/extra", "-n", "hello-world")
	s.push(t, "dev", gitrepo.Files{"apps/hello-world/extra.yaml": ""}, hello, fleet.SyncedAndHealthy)
	assert.Empty(t, s.kubectl(t, "get", "configmap/extra", "-n", "hello-world", "--ignore-not-found"), "dev prunes")
}

// prod has two clusters that exist only on paper. The first has the hub's API server under another name, and the second is down.
func (s *story) prod(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	for name, server := range map[string]string{"east": strings.Replace(s.Hub.Config.Host, "127.0.0.1", "localhost", 1), "west": down.URL} {
		require.NoError(t, ocm.JoinOnPaper(t.Context(), s.Hub.Cluster, ocm.JoinOptions{Name: name, Labels: map[string]string{clusterv1beta2.ClusterSetLabel: "prod"}}))
		s.register(t, name, server)
	}
	s.kubectl(t, "create", "namespace", "shop")
	s.awaitDecided(t, "gitops-apps-prod", "east west")
	s.awaitGenerated(t, "prod", "prod-east-bank prod-east-shop prod-west-bank prod-west-shop")

	policy := s.policy
	policy.Name = "prod"
	s.push(t, "prod", policyFiles(t, policy), "gitops-policy-prod", fleet.SyncIs("OutOfSync"), neverSynced)
	s.awaitApp(t, "prod-east-shop", fleet.SyncIs("OutOfSync"), neverSynced)
	assert.Empty(t, s.kubectl(t, "get", "gitopspolicies", "-n", "prod-apps", "-o=name"))
	assert.Empty(t, s.kubectl(t, "get", "configmap/shop", "-n", "shop", "--ignore-not-found"))

	for app, object := range map[string][]string{"gitops-policy-prod": {"gitopspolicy/prod", "-n", "prod-apps"}, "prod-east-shop": {"configmap/shop", "-n", "shop"}} {
		s.awaitApp(t, app, neverSynced)
		s.sync(t, app, "Succeeded", "")
		s.kubectl(t, append([]string{"get"}, object...)...)
	}

	s.kubectl(t, "delete", "secret", "-n", argoCD, "east-cluster-secret", "west-cluster-secret")
	s.awaitGenerated(t, "prod", "")
	s.kubectl(t, "get", "configmap/shop", "-n", "shop")
}

func (s *story) refusals(t *testing.T) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: taken}}"
	s.push(t, "prod", gitrepo.Files{"policies/namespace.yaml": "---\n" + namespace}, "gitops-policy-prod")
	s.sync(t, "gitops-policy-prod", "Failed", "Namespace is not permitted in project gitops-policy-prod")

	forbidden := []string{"kube-system", "open-cluster-management-agent", "openshift-gitops"}
	added, removed := gitrepo.Files{}, gitrepo.Files{}
	for _, folder := range forbidden {
		added["apps/"+folder+"/taken.yaml"], removed["apps/"+folder] = configMap("taken", "1"), ""
	}
	s.commit(t, "dev", added)
	s.awaitGenerated(t, "dev", strings.Replace(devApps, lateApp, "dev-local-cluster-kube-system "+lateApp, 1)+
		" dev-local-cluster-open-cluster-management-agent dev-local-cluster-openshift-gitops")
	for _, folder := range forbidden {
		s.awaitApp(t, "dev-local-cluster-"+folder, conditionSays("do not match any of the allowed destinations"), neverSynced)
	}
	s.commit(t, "dev", removed)
	s.awaitGenerated(t, "dev", devApps)

	// The commit that takes a refused object away must sync, although the sync of the one before is being retried.
	const banner = "dev-local-cluster-cluster-banner"
	s.push(t, "dev", gitrepo.Files{"apps/cluster-banner/namespace.yaml": "---\n" + namespace}, banner, syncSays("Namespace is not permitted in project gitops-apps-dev"))
	s.push(t, "dev", gitrepo.Files{"apps/cluster-banner/namespace.yaml": ""}, banner, fleet.SyncedAndHealthy, syncSays("successfully synced"))
	assert.Empty(t, s.kubectl(t, "get", "namespaces,configmaps", "-A", "--field-selector=metadata.name=taken", "-o=name"))
}

// lateNamespace stands for a cluster whose policy arrives long after its apps. By default Argo CD gives up after five retries.
func (s *story) lateNamespace(t *testing.T) {
	s.awaitApp(t, lateApp, syncSays(`namespaces "late" not found`), func(status *fleet.ApplicationStatus) error {
		return fleet.Expect("having retried more than five times", status.OperationState.RetryCount > 5, true)
	})
	s.kubectl(t, "create", "namespace", "late")
	s.awaitApp(t, lateApp, fleet.SyncedAndHealthy)
}
