package status

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
)

// clusterWorks are a cluster's two ManifestWorks. One that does not exist is nil.
type clusterWorks struct {
	agent, install *workv1.ManifestWork
}

// cause returns the first of the works that has not taken a spec to the cluster, or nil.
func (w *clusterWorks) cause(cluster string, given *v1alpha1.GitOpsInstallSpec) *chainCause {
	if w == nil || given == nil {
		return nil
	}
	blocked := func(fix, format string, args ...any) *chainCause {
		return &chainCause{stageWork, v1alpha1.ReasonWorkNotApplied, fmt.Sprintf(format, args...), fix}
	}
	notApplied := func(work *workv1.ManifestWork, content string) *chainCause {
		return blocked(fmt.Sprintf("if this lasts, check the cluster's work agent, and: kubectl describe manifestwork -n %s %s", cluster, work.Name),
			"the cluster has not applied ManifestWork %s, which has %s", work.Name, content)
	}
	switch {
	case w.agent == nil:
		return blocked(fmt.Sprintf("if this lasts, check the add-on's AddOnDeploymentConfig, and: kubectl describe managedclusteraddon -n %s %s", cluster, v1alpha1.AddOnName),
			"the manager has not written ManifestWork %s, which has the agent", read.AgentWorkName)
	case !applied(w.agent):
		return notApplied(w.agent, "the agent")
	case revisionIn(w.install) != given.Revision:
		return blocked(fixManager, "the manager has not written revision %s to ManifestWork %s", given.Revision, delivery.WorkName)
	case !applied(w.install):
		return notApplied(w.install, "the GitOpsInstall")
	}
	return nil
}

func applied(work *workv1.ManifestWork) bool {
	c := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == work.Generation
}

// revisionIn returns the revision of the GitOpsInstall in a work, which may be nil, or "".
func revisionIn(work *workv1.ManifestWork) string {
	if work != nil {
		if install := delivery.InstallIn(work); install != nil {
			return install.Spec.Revision
		}
	}
	return ""
}
