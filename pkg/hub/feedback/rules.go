// Package feedback is both ends of the ManifestWork's status feedback: the values that the hub
// asks for, and the decoder of what comes back. A cluster writes its own feedback, so the decoder
// trusts none of it.
package feedback

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// The names of the feedback values.
const (
	nameGeneration         = "generation"
	nameObservedGeneration = "observedGeneration"
	nameRevision           = "revision"
	nameCompliant          = "compliant"
	nameInstalledVersion   = "installedVersion"
	nameOfferedVersion     = "offeredVersion"
	nameDestinationVersion = "destinationVersion"
	namePassingThrough     = "passingThrough"
	nameChannel            = "channel"
	nameChannelVersions    = "channelVersions"
	nameNewestChannel      = "newestChannel"
	nameHealthySince       = "healthySince"
	nameReadyReplicas      = "readyReplicas"
)

var (
	install = workv1.ResourceIdentifier{Group: v1alpha1.Group, Resource: "gitopsinstalls", Name: v1alpha1.InstallName}
	// The rules are the same for every cluster, but the agent's namespace is not.
	agent = workv1.ResourceIdentifier{Group: appsv1.GroupName, Resource: "deployments", Name: "gitops-policy-agent", Namespace: "*"}
)

// Rules returns the feedback to ask for, given the condition types that the agent writes. All of
// it is scalar, since lists need a feature gate on each cluster.
func Rules(conditionTypes []string) []workv1.ManifestConfigOption {
	paths := []workv1.JsonPath{{Name: nameGeneration, Path: ".metadata.generation"}}
	for _, name := range []string{
		nameObservedGeneration, nameRevision, nameCompliant, nameInstalledVersion, nameOfferedVersion,
		nameDestinationVersion, namePassingThrough, nameChannel, nameChannelVersions, nameNewestChannel, nameHealthySince,
	} {
		paths = append(paths, statusPath(name))
	}
	for _, conditionType := range conditionTypes {
		for _, field := range []string{"status", "reason", "message"} {
			paths = append(paths, workv1.JsonPath{
				Name: conditionType + "." + field,
				Path: fmt.Sprintf(".status.conditions[?(@.type==%q)].%s", conditionType, field),
			})
		}
	}
	return []workv1.ManifestConfigOption{watch(install, paths...), watch(agent, statusPath(nameReadyReplicas))}
}

func statusPath(name string) workv1.JsonPath {
	return workv1.JsonPath{Name: name, Path: ".status." + name}
}

func watch(id workv1.ResourceIdentifier, paths ...workv1.JsonPath) workv1.ManifestConfigOption {
	return workv1.ManifestConfigOption{
		ResourceIdentifier: id,
		FeedbackRules:      []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: paths}},
		FeedbackScrapeType: workv1.FeedbackWatchType,
	}
}
