package kube

import (
	"context"
	"fmt"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// tokenLifetime outlasts any sandbox, because nothing renews a token.
const tokenLifetime = 365 * 24 * time.Hour

// UserKubeconfig writes a kubeconfig that authenticates as the given user, and returns its path.
func (c *Cluster) UserKubeconfig(user string, groups ...string) (string, error) {
	pair, err := c.CA.IssueClient(user, groups...)
	if err != nil {
		return "", err
	}
	return c.writeKubeconfig(user, "", &clientcmdapi.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key})
}

// ServiceAccountKubeconfig writes a kubeconfig with a token of an existing ServiceAccount, and
// returns its path. The ServiceAccount's namespace is its default namespace.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	request, err := c.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	return c.writeKubeconfig(namespace+"."+name, namespace, &clientcmdapi.AuthInfo{Token: request.Status.Token})
}

// Redirect points a kubeconfig that is not in use yet at another URL of the same API server.
func Redirect(kubeconfig, server string) error {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return fmt.Errorf("redirecting a kubeconfig: %w", err)
	}
	for _, cluster := range config.Clusters {
		cluster.Server = server
	}
	return clientcmd.WriteToFile(*config, kubeconfig)
}

// writeKubeconfig never overwrites a file, since a running process may be using it.
func (c *Cluster) writeKubeconfig(user, namespace string, auth *clientcmdapi.AuthInfo) (string, error) {
	config := clientcmdapi.NewConfig()
	config.Clusters[c.Name] = &clientcmdapi.Cluster{Server: "https://" + process.Address(c.port), CertificateAuthorityData: c.CA.Cert}
	config.AuthInfos[c.Name+"/"+user] = auth
	config.Contexts[c.Name] = &clientcmdapi.Context{Cluster: c.Name, AuthInfo: c.Name + "/" + user, Namespace: namespace}
	config.CurrentContext = c.Name

	path := c.path(user + ".kubeconfig")
	for n := 2; ; n++ {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
		if os.IsExist(err) {
			path = c.path(fmt.Sprintf("%s.%d.kubeconfig", user, n))
			continue
		}
		if err != nil {
			return "", err
		}
		if err := file.Close(); err != nil {
			return "", err
		}
		return path, clientcmd.WriteToFile(*config, path)
	}
}
