// Package manifests embeds the generated CRDs and the objects that run the agent.
package manifests

import (
	"bufio"
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

//go:embed crds/*.yaml agent/*.yaml
var files embed.FS

// The plural names of the CRDs.
const (
	Policies    = "gitopspolicies"
	Targets     = "gitopstargets"
	Installs    = "gitopsinstalls"
	Approvals   = "gitopsapprovals"
	Rollouts    = "gitopsrollouts"
	Compliances = "gitopscompliances"
)

// HubKinds are the plural names of the CRDs that a hub needs.
var HubKinds = []string{Policies, Targets, Approvals, Rollouts}

// CRD returns the whole CRD with that plural name.
func CRD(plural string) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	decode("crds/"+v1alpha1.Group+"_"+plural+".yaml", crd)
	return crd
}

// AgentObjects is what a managed cluster needs to run the agent, besides [DeliveredCRD] and [ComplianceCRD].
type AgentObjects struct {
	ServiceAccount     *corev1.ServiceAccount
	ClusterRole        *rbacv1.ClusterRole
	ClusterRoleBinding *rbacv1.ClusterRoleBinding
	Role               *rbacv1.Role
	RoleBinding        *rbacv1.RoleBinding
	// WorkRole lets OCM's work agent write the GitOpsInstall.
	WorkRole *rbacv1.ClusterRole
	// FrameworkRole and FrameworkBinding let OCM's Policy framework write GitOpsCompliances.
	FrameworkRole    *rbacv1.ClusterRole
	FrameworkBinding *rbacv1.ClusterRoleBinding
	Deployment       *appsv1.Deployment
}

var agent = sync.OnceValue(func() *AgentObjects {
	a := &AgentObjects{}
	decode("agent/rbac.yaml", &a.ServiceAccount, &a.ClusterRole, &a.ClusterRoleBinding, &a.Role, &a.RoleBinding, &a.WorkRole)
	decode("agent/framework.yaml", &a.FrameworkRole, &a.FrameworkBinding)
	decode("agent/deployment.yaml", &a.Deployment)
	return a
})

// Agent returns a copy of the agent's objects, with all that are namespaced in that namespace.
func Agent(namespace string) *AgentObjects {
	base := agent()
	a := &AgentObjects{
		ServiceAccount:     base.ServiceAccount.DeepCopy(),
		ClusterRole:        base.ClusterRole.DeepCopy(),
		ClusterRoleBinding: base.ClusterRoleBinding.DeepCopy(),
		Role:               base.Role.DeepCopy(),
		RoleBinding:        base.RoleBinding.DeepCopy(),
		WorkRole:           base.WorkRole.DeepCopy(),
		FrameworkRole:      base.FrameworkRole.DeepCopy(),
		FrameworkBinding:   base.FrameworkBinding.DeepCopy(),
		Deployment:         base.Deployment.DeepCopy(),
	}
	a.ServiceAccount.Namespace = namespace
	a.ClusterRoleBinding.Subjects[0].Namespace = namespace
	a.Role.Namespace = namespace
	a.RoleBinding.Namespace = namespace
	a.RoleBinding.Subjects[0].Namespace = namespace
	a.Deployment.Namespace = namespace
	if framework := a.FrameworkBinding.Subjects[0]; framework.Namespace != namespace {
		// A cluster that runs this agent in a namespace of its own choice often runs the framework there too.
		framework.Namespace = namespace
		a.FrameworkBinding.Subjects = append(a.FrameworkBinding.Subjects, framework)
	}
	return a
}

// List returns the objects in an order in which they can be applied.
func (a *AgentObjects) List() []runtime.Object {
	return []runtime.Object{a.ServiceAccount, a.ClusterRole, a.ClusterRoleBinding, a.Role, a.RoleBinding, a.WorkRole, a.FrameworkRole, a.FrameworkBinding, a.Deployment}
}

// decode fills one target from each document of an embedded file. It panics, since a file that
// does not match is a fault of the build.
func decode(name string, targets ...any) {
	must := func(err error) {
		if err != nil {
			panic(fmt.Sprintf("embedded manifest %s: %v", name, err))
		}
	}
	content, err := files.ReadFile(name)
	must(err)
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(bytes.TrimPrefix(content, []byte("---\n")))))
	for _, target := range targets {
		document, err := documents.Read()
		must(err)
		must(yaml.UnmarshalStrict(document, target))
	}
	if _, err := documents.Read(); !errors.Is(err, io.EOF) {
		must(errors.New("has more documents than expected"))
	}
}
