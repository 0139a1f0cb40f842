// Package argocd decides about the Argo CD instance itself: the policy of its ApplicationSet
// controller, and whether it works.
package argocd

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const (
	applicationSetController = "applicationset-controller"
	// longName is the length above which the operator may shorten an instance's name in its workloads'.
	longName = 37
)

// components are what the operator appends to an instance's name to name its workloads.
var components = []string{
	"application-controller", applicationSetController, "notifications-controller",
	"server", "repo-server", "dex-server", "redis", "redis-ha-server", "redis-ha-haproxy",
}

// Variables are the environment variables that this package reads from Deployments.
var Variables = []string{
	PolicyEnv, OverrideEnv, argoCDImage, repoServerImage, applicationSetImage, redisImage, redisHAImage, redisProxyImage, dexImage,
}

// Snapshot is what [PlanApplicationSet] and [Health] decide from.
type Snapshot struct {
	Spec v1alpha1.ArgoCDSpec
	// Instance is the one that Spec names, or nil.
	Instance *Instance
	// Former are the other instances that remember an ApplicationSet policy.
	Former []*Instance

	// Operator are the installed CSV's Deployments, for [Health] and [SteadySince]. Only the latter reads their pods.
	Operator     []workload.Workload
	OperatorPods []*corev1.Pod
	// Unpullable is from the last [Verdict].
	Unpullable []PullFailure

	OperatorReady bool
	// ServiceAPI is true if the cluster has the GitopsService API, and ServiceFound if it has the object.
	ServiceAPI, ServiceFound bool
	DefaultInstanceDisabled  bool
	// UnhealthySince is when ArgoCDReady became false, or zero if it is not.
	UnhealthySince time.Time

	Now      time.Time
	Window   window.State
	Patience time.Duration
}

// Instance is an ArgoCD object and its workloads.
type Instance struct {
	*foreign.ArgoCD
	Workloads []workload.Workload
	// Pods are those of its namespace.
	Pods []*corev1.Pod
}

// NewInstance picks an ArgoCD object's workloads from those of its namespace.
func NewInstance(obj *foreign.ArgoCD, workloads []workload.Workload) *Instance {
	return &Instance{ArgoCD: obj, Workloads: workload.ControlledBy(obj, workloads)}
}

// String returns the kind, the namespace and the name.
func (i *Instance) String() string { return "ArgoCD " + i.Namespace + "/" + i.Name }

// component returns the workload of one of the instance's components.
func (i *Instance) component(name string) (workload.Workload, bool) {
	for _, w := range i.Workloads {
		if i.componentOf(w) == name {
			return w, true
		}
	}
	return workload.Workload{}, false
}

// componentOf returns the component that a workload runs, or "". Where the instance's name has been
// shortened, the longest suffix decides, since a dex-server's name also ends in server.
func (i *Instance) componentOf(w workload.Workload) (longest string) {
	for _, name := range components {
		prefix, ok := strings.CutSuffix(w.GetName(), "-"+name)
		if ok && prefix == i.Name {
			return name
		}
		if ok && len(i.Name) > longName && len(name) > len(longest) {
			longest = name
		}
	}
	return longest
}

// name is the policy's instance in a message, whether or not it exists.
func (s *Snapshot) name() string {
	return "ArgoCD " + s.Spec.InstanceNamespace() + "/" + s.Spec.InstanceName()
}

// operatorCreates reports whether the operator makes the policy's instance by itself.
func (s *Snapshot) operatorCreates() bool {
	return s.Spec.IsDefault() && s.ServiceAPI && !s.DefaultInstanceDisabled
}
