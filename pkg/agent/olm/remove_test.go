package olm_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestRemovalIgnoresObjectsThatArgoCDCreatesForItself(t *testing.T) {
	left := func(crd, name string) func(*scene) {
		return func(s *scene) {
			s.op.ComplianceType, s.Subscriptions, s.CSVs, s.Groups = api.MustNotHave, nil, nil, nil
			s.op.RemovalBehavior.CustomResourceDefinitions = api.Delete
			s.Removal.CRDs = []*metav1.PartialObjectMetadata{
				{ObjectMeta: metav1.ObjectMeta{Name: crd, Labels: map[string]string{"operators.coreos.com/" + gitops + "." + home: ""}}},
			}
			s.Removal.Objects = map[string][]*metav1.PartialObjectMetadata{crd: {{ObjectMeta: metav1.ObjectMeta{Namespace: api.DefaultArgoCD, Name: name}}}}
		}
	}
	const notifications = "notificationsconfigurations.argoproj.io"
	check(t, []example{
		{"the default project", left("appprojects.argoproj.io", "default"), "delete CRD", ""},
		{"the default notifications", left(notifications, "default-notifications-configuration"), "delete CRD", ""},
		{"somebody's notifications", left(notifications, "default"), "", api.ReasonRemovalBlocked},
	})
}
