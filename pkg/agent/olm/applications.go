package olm

import (
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// trackingAnnotation is APPLICATION:GROUP/KIND:NAMESPACE/NAME on an object that Argo CD has synced.
const trackingAnnotation = "argocd.argoproj.io/tracking-id"

// trackingLabels are the usual labels in which Argo CD names the Application instead. Helm sets the first one too.
var trackingLabels = []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance"}

// annotatedTracker returns the Application in a Subscription's tracking annotation, or "". Like Argo CD, it ignores an
// annotation that was copied from another object.
func annotatedTracker(sub *operatorsv1alpha1.Subscription) string {
	if app, own := strings.CutSuffix(sub.Annotations[trackingAnnotation], ":"+operatorsv1alpha1.GroupName+"/Subscription:"+name(sub)); own {
		return app
	}
	return ""
}

// trackers returns the Applications that the package's Subscriptions name. They may be gone, or on another cluster.
// The namespace is empty for one in its Argo CD's own namespace.
func (s *decider) trackers() (apps []types.NamespacedName) {
	for _, sub := range s.subs {
		values := []string{annotatedTracker(sub)}
		for _, label := range trackingLabels {
			values = append(values, sub.Labels[label])
		}
		for _, value := range values {
			app := types.NamespacedName{Name: value}
			if namespace, name, qualified := strings.Cut(value, "_"); qualified && len(validation.IsDNS1123Label(namespace)) == 0 {
				app = types.NamespacedName{Namespace: namespace, Name: name}
			}
			if len(validation.IsDNS1123Subdomain(app.Name)) == 0 {
				apps = append(apps, app)
			}
		}
	}
	return apps
}

func (s *decider) isTracker(app *foreign.Application) bool {
	return slices.ContainsFunc(s.trackers(), func(t types.NamespacedName) bool {
		return t.Name == app.Name && (t.Namespace == "" || t.Namespace == app.Namespace)
	})
}

// deploysHere reports whether a destination is this cluster. An Argo CD may manage the same Subscription on others.
func (s *decider) deploysHere(to foreign.ApplicationDestination) bool {
	const inCluster = "https://kubernetes.default.svc"
	info := s.spec.ClusterInfo
	return to.Name != "" && slices.Contains([]string{"in-cluster", info.ClusterName}, to.Name) ||
		to.Server != "" && slices.Contains([]string{inCluster, inCluster + ":443", info.APIServerURL}, strings.TrimSuffix(to.Server, "/"))
}

// applicationClaims returns the claims of the snapshot's Applications. A tracking annotation or label is no claim by
// itself, since it outlives its Application.
func (s *decider) applicationClaims() (claims []claim) {
	for _, app := range s.Applications {
		if len(app.Subscriptions) > 0 && (s.isTracker(app) || s.deploysHere(app.Destination)) {
			claims = append(claims, claim{
				"Application " + name(app),
				"take the Subscription out of its source without pruning it, then remove Argo CD's tracking annotation or label from the Subscription",
				app.Subscriptions,
			})
		}
	}
	return claims
}

// reportAbsentTracker warns of a tracking annotation whose Application is not on this cluster. The agent cannot tell
// whether that was deleted, or belongs to an Argo CD elsewhere.
func (s *decider) reportAbsentTracker() {
	if s.sub == nil || slices.ContainsFunc(s.Applications, s.isTracker) {
		return
	}
	if app := annotatedTracker(s.sub); app != "" {
		s.report(operatorReady, action.Warning, v1alpha1.ReasonRivalOwner,
			"Subscription %s was synced by Application %s, which is not on this cluster; make sure that no Argo CD elsewhere still manages it, then remove its annotation %s",
			name(s.sub), app, trackingAnnotation)
	}
}
