package chart_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

const (
	monitoring     = "--set=metrics.serviceMonitor.enabled=true,metrics.prometheusRule.enabled=true,metrics.dashboard.enabled=true"
	metricsService = "gitops-policy-manager-metrics"
	readerRole     = "gitops-policy-metrics-reader"
	serviceMonitor = "ServiceMonitor/hub/" + metricsService
	prometheusRule = "PrometheusRule/hub/gitops-policy"
)

func convert(t *testing.T, from, into any) {
	t.Helper()
	require.NotNil(t, from)
	encoded, err := json.Marshal(from)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, into))
}

func TestMetricsAreServedByDefault(t *testing.T) {
	container := func(args ...string) corev1.Container {
		return one[*appsv1.Deployment](t, render(t, args...)).Spec.Template.Spec.Containers[0]
	}
	assert.Contains(t, container().Args, "--metrics-bind-address=:8443")
	assert.NotContains(t, container("--set=metrics.enabled=false").Args, "--metrics-bind-address=:8443")
	assert.NotContains(t, managerRole(t, render(t, "--set=metrics.enabled=false")).String(), "tokenreviews")
}

func TestServiceMonitorFindsTheManager(t *testing.T) {
	rendered := renderAny(t, monitoring, "--set=metrics.serviceMonitor.labels.release=prometheus",
		`--set-json=metrics.serviceMonitor.readers=[{"namespace":"monitoring","name":"prometheus"}]`)
	var service corev1.Service
	var manager appsv1.Deployment
	var binding rbacv1.ClusterRoleBinding
	var selector map[string]string
	convert(t, rendered["Service/hub/"+metricsService], &service)
	convert(t, rendered["Deployment/hub/"+account], &manager)
	convert(t, rendered["ClusterRoleBinding//"+readerRole], &binding)
	convert(t, rendered.at(t, serviceMonitor, "spec", "selector", "matchLabels"), &selector)

	port, pod := service.Spec.Ports[0], manager.Spec.Template
	assert.Subset(t, service.Labels, selector)
	assert.Subset(t, pod.Labels, service.Spec.Selector)
	assert.Equal(t, port.Name, rendered.at(t, serviceMonitor, "spec", "endpoints", 0, "port"))
	assert.Contains(t, pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: port.TargetPort.StrVal, ContainerPort: 8443})
	assert.Equal(t, "prometheus", rendered.at(t, serviceMonitor, "metadata", "labels", "release"))
	assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "monitoring", Name: "prometheus"}}, binding.Subjects)
}

func TestOwnCertificateAndToken(t *testing.T) {
	pod := one[*appsv1.Deployment](t, render(t, "--set=metrics.certSecret=serving")).Spec.Template.Spec
	require.Len(t, pod.Volumes, 1)
	assert.Equal(t, "serving", pod.Volumes[0].Secret.SecretName)
	assert.Contains(t, pod.Containers[0].Args, "--metrics-cert-dir="+pod.Containers[0].VolumeMounts[0].MountPath)

	rendered := renderAny(t, monitoring, "--set=metrics.serviceMonitor.tokenSecret=scraper,metrics.serviceMonitor.tlsConfig.serverName=manager")
	endpoint := func(path ...any) any {
		return rendered.at(t, serviceMonitor, append([]any{"spec", "endpoints", 0}, path...)...)
	}
	assert.Equal(t, map[string]any{"serverName": "manager"}, endpoint("tlsConfig"))
	assert.Equal(t, "scraper", endpoint("authorization", "credentials", "name"))
	assert.Nil(t, endpoint("bearerTokenFile"))
}

// certificateOf returns the Secret that the manager serves its metrics with, and how Prometheus verifies it.
func certificateOf(t *testing.T, rendered documents) (secret string, tlsConfig any) {
	t.Helper()
	secret, _ = rendered.at(t, "Deployment/hub/"+account, "spec", "template", "spec", "volumes", 0, "secret", "secretName").(string)
	return secret, rendered.at(t, serviceMonitor, "spec", "endpoints", 0, "tlsConfig")
}

func TestPrometheusVerifiesTheManager(t *testing.T) {
	const serverName, signWith = metricsService + ".hub.svc", "service.beta.openshift.io/serving-cert-secret-name"
	const askForMine = `--set-json=metrics.serviceMonitor.serviceAnnotations={"` + signWith + `":"mine"}`
	trusting := func(kind, name, key string) map[string]any {
		return map[string]any{"serverName": serverName, "ca": map[string]any{kind: map[string]any{"name": name, "key": key}}}
	}
	serviceCA := trusting("configMap", "openshift-service-ca.crt", "service-ca.crt")

	t.Run("with a certificate that the chart makes", func(t *testing.T) {
		rendered := renderAny(t, monitoring)
		name, tlsConfig := certificateOf(t, rendered)
		assert.Equal(t, trusting("secret", name, "ca.crt"), tlsConfig)
		var secret corev1.Secret
		convert(t, rendered["Secret/hub/"+name], &secret)
		pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		require.NoError(t, err)
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM(secret.Data["ca.crt"]))
		_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: serverName, Roots: roots})
		assert.NoError(t, err)
	})
	for name, args := range map[string][]string{
		"with OpenShift's service CA":    {"--api-versions=operator.openshift.io/v1/ServiceCA"},
		"with that CA asked for by hand": {"--set=metrics.certSecret=mine", askForMine},
		"with only the annotation":       {askForMine},
	} {
		t.Run(name, func(t *testing.T) {
			rendered := renderAny(t, append(args, monitoring)...)
			secret, tlsConfig := certificateOf(t, rendered)
			assert.Equal(t, serviceCA, tlsConfig)
			assert.Equal(t, secret, rendered.at(t, "Service/hub/"+metricsService, "metadata", "annotations", signWith))
			assert.Empty(t, rendered.names("Secret"))
		})
	}
	t.Run("with the user's certificate", func(t *testing.T) {
		rendered := renderAny(t, monitoring, "--set=metrics.certSecret=mine", "--api-versions=operator.openshift.io/v1/ServiceCA")
		secret, tlsConfig := certificateOf(t, rendered)
		assert.Equal(t, "mine", secret)
		assert.Equal(t, trusting("secret", "mine", "ca.crt"), tlsConfig)
		assert.Nil(t, rendered.at(t, "Service/hub/"+metricsService, "metadata", "annotations"))
		assert.Empty(t, rendered.names("Secret"))
	})
}

func TestDisabledAlerts(t *testing.T) {
	every := alerts(t, renderAny(t, monitoring))
	assert.Equal(t, every[1:], alerts(t, renderAny(t, monitoring, "--set=metrics.prometheusRule.disabledAlerts={"+every[0].Alert+"}")))
}

func TestBadMetricsValues(t *testing.T) {
	requireRefused(t, map[string][]string{
		"set metrics.enabled=true": {monitoring, "--set=metrics.enabled=false"},
		"which is none of":         {monitoring, "--set=metrics.prometheusRule.disabledAlerts={Typo}"},
		"interval":                 {"--set=metrics.serviceMonitor.interval=often"},
		"namespace":                {`--set-json=metrics.serviceMonitor.readers=[{"name":"prometheus"}]`},
	})
}
