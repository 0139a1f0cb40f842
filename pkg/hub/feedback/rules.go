// Package feedback is both ends of the ManifestWorks' status feedback: the values that the hub
// asks for, and the decoder of what comes back. A cluster writes its own feedback, so the decoder
// trusts none of it.
package feedback

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// PolledAge is how old polled feedback may be. The slowest klusterlet polls every 60 seconds, with up to 90% of jitter.
const PolledAge = 2 * time.Minute

// Age returns how old a cluster's report may be when it reaches a hub whose feedback is at least hubAge old.
// The target may be nil.
func Age(target *v1alpha1.GitOpsTarget, hubAge time.Duration) time.Duration {
	if target != nil && target.Status.FeedbackPolled {
		return max(hubAge, PolledAge)
	}
	return hubAge
}

// The names of the feedback values. All are scalars, since lists need a feature gate on each cluster.
const (
	nameGeneration    = "generation"
	nameReport        = "report"
	nameReadyReplicas = "readyReplicas"
)

var (
	// InstallID names the GitOpsInstall in a ManifestWork.
	InstallID = workv1.ResourceIdentifier{Group: v1alpha1.Group, Resource: "gitopsinstalls", Name: v1alpha1.InstallName}
	// AgentID names the agent's Deployment in its default namespace. Package addon corrects the rule
	// of a cluster that runs it in another, and the decoder ignores the namespace.
	AgentID = workv1.ResourceIdentifier{
		Group: appsv1.GroupName, Resource: "deployments", Name: "gitops-policy-agent", Namespace: "open-cluster-management-agent-addon",
	}
)

// InstallRules returns the feedback to ask for in the GitOpsInstall's work. With watch, which
// older hubs do not accept, the cluster sends it as it changes instead of polling.
func InstallRules(watch bool) []workv1.ManifestConfigOption {
	return rules(InstallID, watch,
		workv1.JsonPath{Name: nameGeneration, Path: ".metadata.generation"}, workv1.JsonPath{Name: nameReport, Path: ".status.report"})
}

// AgentRules is like [InstallRules], for the agent's work.
func AgentRules(watch bool) []workv1.ManifestConfigOption {
	return rules(AgentID, watch, workv1.JsonPath{Name: nameReadyReplicas, Path: ".status.readyReplicas"})
}

func rules(id workv1.ResourceIdentifier, watch bool, paths ...workv1.JsonPath) []workv1.ManifestConfigOption {
	option := workv1.ManifestConfigOption{
		ResourceIdentifier: id,
		FeedbackRules:      []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: paths}},
	}
	if watch {
		option.FeedbackScrapeType = workv1.FeedbackWatchType
	}
	return []workv1.ManifestConfigOption{option}
}
