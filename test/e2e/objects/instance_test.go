package objects_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func testTheDefaultInstance(t *testing.T, c cluster) {
	const (
		gitops   = v1alpha1.DefaultArgoCD
		instance = "argocd/" + gitops
		argoCD   = "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: openshift-gitops, name: openshift-gitops}, spec: {%s}}"
		// The operator drops the first three empty values, keeps the fourth, and respells the duration.
		rewritten = "sourceNamespaces: [], server: {insecure: false, env: [{name: A, value: ''}]}, rbac: {defaultPolicy: ''}, controller: {appSync: 3m}"
	)
	t.Log("The operator's way of writing the object is no drift.")
	c.set(enforce, "sync", fmt.Sprintf(argoCD, rewritten))
	c.AwaitReason(ready, v1alpha1.ReasonObjectsApplied, "stores no empty value in spec.server.env, spec.server.insecure, spec.sourceNamespaces")
	c.AwaitCompliant(version)
	c.assertAtRest("annotate", "-n", gitops, instance, "example.com/touched=true")

	t.Log("A person's is, even where an empty value is concerned.")
	c.Run("patch", "-n", gitops, instance, "--type=merge", "-p", `{"spec":{"rbac":{"defaultPolicy":null}}}`)
	c.Eventually("the default policy to be put back", func() error {
		_, err := c.Kubectl(c.Ctx, "get", "-n", gitops, instance, "--allow-missing-template-keys=false", "-o", "jsonpath={.spec.rbac.defaultPolicy}")
		return err
	})
	c.Run("patch", "-n", gitops, instance, "--type=merge", "-p", `{"spec":{"server":{"insecure":true}}}`)
	c.await(gitops, instance, ".spec.server.insecure", "")
	c.Settle()
	c.AwaitCompliant(version)

	t.Log("A placement is refused, and restarts nothing.")
	generations := func() string {
		return c.Run("get", "-n", gitops, "deployments,statefulsets", "-o", "jsonpath={.items[*].metadata.generation}")
	}
	before := generations()
	c.set(enforce, "sync", fmt.Sprintf(argoCD, rewritten+", nodePlacement: {tolerations: [{key: a, operator: Exists}]}, banner: {content: hello}"))
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(ready, v1alpha1.ReasonObjectRefused, "the policy's own nodePlacement").Compliant)
	c.await(gitops, instance, ".spec.banner.content", "hello")
	c.Settle()
	assert.Equal(t, before, generations())
}
