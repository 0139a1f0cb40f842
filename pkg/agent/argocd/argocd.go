// Package argocd manages the Argo CD instances themselves: it sets the policy of each one's ApplicationSet controller,
// and checks their health.
package argocd

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const (
	applicationSetController = "applicationset-controller"
	// longName is the length above which the operator may truncate an instance's name in the names of its workloads.
	longName = 37
)

// components are what the operator appends to an instance's name to name its workloads.
var components = []string{
	"application-controller", applicationSetController, "notifications-controller",
	"server", "repo-server", "dex-server", "redis", "redis-ha-server", "redis-ha-haproxy",
}

// EnvNames are the environment variables that this package reads from Deployments.
var EnvNames = []string{
	PolicyEnv, OverrideEnv, argoCDImage, repoServerImage, applicationSetImage, redisImage, redisHAImage, redisProxyImage, dexImage,
}

// Snapshot is the input of [DecideApplicationSet] and [DecideHealth], which decide for one instance.
type Snapshot struct {
	Spec v1alpha1.ArgoCDSpec
	// Additional is true for an entry of additionalArgoCDs, and Item for an instance among the policy's objects. Unlike
	// the one that argoCD names, such an instance is expected whatever the operator creates by default.
	Additional, Item bool
	// Instance is the one that Spec names, or nil. For [DecideHealth], one of Addon may replace the default instance.
	Instance *Instance
	// FormerInstances still have a [Record], and are not listed in the policy.
	FormerInstances []*Instance
	Addon           AddonInstances

	// Operator are the Deployments of the installed CSV, and OperatorPods their pods. [DecideHealth] needs the
	// Deployments, and [LastPodChange] both.
	Operator     []workload.Workload
	OperatorPods []*corev1.Pod
	// Unpullable is copied from the previous [HealthDecision].
	Unpullable []PullFailure

	OperatorReady bool
	// ServiceAPI is true if the cluster has the GitopsService API, and ServiceFound if it has the object.
	ServiceAPI, ServiceFound bool
	DefaultInstanceDisabled  bool
	// UnhealthySince is when the instance became unhealthy, or zero if it was healthy until now.
	UnhealthySince time.Time

	Now      time.Time
	Window   window.State
	Patience time.Duration
}

// Instance is an ArgoCD object and its workloads.
type Instance struct {
	*foreign.ArgoCD
	Workloads []workload.Workload
	// Pods are all the pods of the instance's namespace.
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

// componentOf returns the component that a workload runs, or "". If the instance's name may have been truncated, the
// longest matching suffix wins, since "dex-server" also ends in "server".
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

// instanceName names the policy's instance for a message, whether or not it exists.
func (s *Snapshot) instanceName() string {
	return "ArgoCD " + s.Spec.InstanceNamespace() + "/" + s.Spec.InstanceName()
}

// notFoundAdvice is the fix for an instance that does not exist, and that the operator does not create.
func (s *Snapshot) notFoundAdvice() string {
	if s.Additional {
		return "create it, or correct additionalArgoCDs"
	}
	return "create it, or correct argoCD.name and argoCD.namespace"
}

func (s *Snapshot) key() types.NamespacedName {
	return types.NamespacedName{Namespace: s.Spec.InstanceNamespace(), Name: s.Spec.InstanceName()}
}

// names reports whether an ArgoCD is the policy's instance.
func (s *Snapshot) names(obj *foreign.ArgoCD) bool {
	return obj.Namespace == s.Spec.InstanceNamespace() && obj.Name == s.Spec.InstanceName()
}

// operatorCreatesInstance reports whether the policy's instance is the one that the operator creates by default.
func (s *Snapshot) operatorCreatesInstance() bool {
	return s.Spec.IsDefault() && s.ServiceAPI && !s.DefaultInstanceDisabled
}
