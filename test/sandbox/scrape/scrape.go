// Package scrape reads the metrics of the add-on's programs, as Prometheus would.
package scrape

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const timeout = time.Minute

// Get asks for /metrics at a host:port, with a token unless that is empty, and returns the HTTP
// status and the body. It does not verify the certificate, which is self-signed.
func Get(ctx context.Context, address, token string) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+"/metrics", nil)
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := http.Client{Timeout: timeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, string(body), err
}

// Token creates a ServiceAccount with no rights, and returns a token for it.
func Token(ctx context.Context, c *kube.Cluster, namespace, name string) (string, error) {
	if err := c.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}); err != nil {
		return "", fmt.Errorf("creating ServiceAccount %s/%s: %w", namespace, name, err)
	}
	request, err := c.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	return request.Status.Token, nil
}

// Allow binds a ClusterRole to a ServiceAccount.
func Allow(ctx context.Context, c *kube.Cluster, role, namespace, name string) error {
	return c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
	})
}

// Await scrapes until a body has each of the lines, and returns that body.
func Await(ctx context.Context, address, token string, lines ...string) (string, error) {
	var body string
	err := kube.Await(ctx, 2*timeout, "the metrics at "+address, func(ctx context.Context) (err error) {
		var status int
		if status, body, err = Get(ctx, address, token); err != nil {
			return err
		}
		if status != http.StatusOK {
			return fmt.Errorf("status %d: %s", status, body)
		}
		for _, line := range lines {
			if !strings.Contains(body, "\n"+line+"\n") {
				return fmt.Errorf("no line %s in:\n%s", line, body)
			}
		}
		return nil
	})
	return body, err
}
