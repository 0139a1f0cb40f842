package chart_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/scrape"
)

func metricsAddress(t *testing.T) string {
	port, err := process.FreePort()
	require.NoError(t, err)
	return process.Address(port)
}

func TestTheManagerServesTheChartsCertificate(t *testing.T) {
	ctx, hub := t.Context(), startHub(t)
	require.NoError(t, hub.InstallCRDs(ctx, "testdata/servicemonitors.yaml"))
	const monitor = "--set=metrics.serviceMonitor.enabled=true"
	name, _ := certificateOf(t, renderAny(t, monitor))
	upgrade := func() *corev1.Secret {
		_, err := hub.Helm(ctx, "upgrade", "gitops", chart, "--namespace=hub", monitor)
		require.NoError(t, err)
		secret := &corev1.Secret{}
		require.NoError(t, hub.Client.Get(ctx, client.ObjectKey{Namespace: "hub", Name: name}, secret))
		return secret
	}
	secret := upgrade()
	require.Equal(t, secret.Data, upgrade().Data, "an upgrade keeps it")

	mount, address := t.TempDir(), metricsAddress(t)
	for file, content := range secret.Data {
		require.NoError(t, os.WriteFile(filepath.Join(mount, file), content, 0o600))
	}
	startManager(t, hub, "--metrics-bind-address="+address, "--metrics-cert-dir="+mount)
	serverName, err := hub.Kubectl(ctx, "get", "servicemonitor", metricsService, "--namespace=hub", "-o=jsonpath={.spec.endpoints[0].tlsConfig.serverName}")
	require.NoError(t, err)
	dialer := tls.Dialer{Config: &tls.Config{ServerName: serverName, RootCAs: x509.NewCertPool()}}
	require.True(t, dialer.Config.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"]))
	await(t, "a verified connection", func(ctx context.Context) error {
		connection, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})

	require.NoError(t, hub.Client.Delete(ctx, secret))
	assert.NotEqual(t, secret.Data, upgrade().Data, "deleting it renews it")
}

// checkMetrics scrapes a leader whose clusters have not answered, and a standby beside it.
func checkMetrics(t *testing.T, hub *kube.Cluster, leader string) {
	ctx := t.Context()
	role := &rbacv1.ClusterRole{}
	convert(t, renderAny(t, monitoring)["ClusterRole//"+readerRole], role)
	require.NoError(t, hub.Client.Create(ctx, role))
	require.NoError(t, scrape.Allow(ctx, hub, readerRole, "hub", "prometheus"))
	reader, err := scrape.Token(ctx, hub, "hub", "prometheus")
	require.NoError(t, err)
	stranger, err := scrape.Token(ctx, hub, "hub", "stranger")
	require.NoError(t, err)

	spare := &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "hub", Name: "spare"}}
	require.NoError(t, hub.Client.Create(ctx, spare))
	body, err := scrape.Await(ctx, leader, reader,
		"gitops_policy_manager_active 1",
		"gitops_policy_clusters_without_policy 0",
		fmt.Sprintf(`gitops_policy_clusters{policy="default",policy_namespace="hub",state="Unknown"} %d`, fleetSize),
		`gitops_policy_convergence_duration_seconds_count{policy="spare",policy_namespace="hub"} 0`)
	require.NoError(t, err)
	assert.NotContains(t, body, "cluster0")
	t.Run("the chart's queries", func(t *testing.T) { checkQueries(t, body) })

	require.NoError(t, hub.Client.Delete(ctx, spare))
	await(t, "the deleted policy's series to go", func(ctx context.Context) error {
		body, err := scrape.Await(ctx, leader, reader)
		if err == nil && strings.Contains(body, `"spare"`) {
			return errors.New("some are left")
		}
		return err
	})

	for token, want := range map[string]int{"": http.StatusUnauthorized, "unknown": http.StatusUnauthorized, stranger: http.StatusForbidden} {
		status, _, err := scrape.Get(ctx, leader, token)
		require.NoError(t, err)
		assert.Equal(t, want, status)
	}

	standby := metricsAddress(t)
	defer startManager(t, hub, "--metrics-bind-address="+standby)()
	body, err = scrape.Await(ctx, standby, reader, `leader_election_master_status{name="gitops-policy-manager"} 0`)
	require.NoError(t, err)
	assert.NotContains(t, body, "gitops_policy_", "a standby knows nothing of the fleet")
}
