package doctor

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// checkWorks finds the clusters that have only one of the two ManifestWorks. A cluster that has neither
// has not been given a spec yet, and why says what it waits for.
func checkWorks(hub *Hub) []Finding {
	if findings := unknown(hub.AgentWorks.Err, hub.InstallWorks.Err); findings != nil {
		return findings
	}
	agent, install := sets.New(hub.AgentWorks.Value...), sets.New(hub.InstallWorks.Value...)
	var findings []Finding
	if lacking := sets.List(agent.Difference(install)); len(lacking) > 0 {
		findings = append(findings, found(Warning, "this is normal for a moment after an upgrade of the manager; if it lasts, read the manager's log",
			"these clusters have the agent, but no ManifestWork %s for their GitOpsInstall: %s", delivery.WorkName, text.List(lacking)))
	}
	if lacking := sets.List(install.Difference(agent)); len(lacking) > 0 {
		findings = append(findings, found(Warning, "if it lasts, check their AddOnDeploymentConfig, and the conditions of their ManagedClusterAddOn",
			"these clusters have a GitOpsInstall, but no ManifestWork %s for the agent: %s", read.AgentWorkName, text.List(lacking)))
	}
	return findings
}
