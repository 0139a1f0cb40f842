package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/compliance"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// templateLabel, with the value "template", makes the Policy framework accept a CRD's kind in a Policy.
	templateLabel = "policy.open-cluster-management.io/policy-type"
	// frameworkAccount is the framework's default ServiceAccount, as a user name.
	frameworkAccount = "system:serviceaccount:open-cluster-management-agent-addon:governance-policy-framework-sa"
)

// frameworkNames are the names of the framework's Deployment when it is an add-on, and when it is installed by hand.
var frameworkNames = []string{"governance-policy-framework", "governance-policy-framework-addon"}

// offerTemplate labels the CRD of GitOpsCompliance for the Policy framework, once the API server confirms that the
// framework may list that kind. The framework lists every labelled kind for every Policy, so without that right each
// of the cluster's Policies would end in an error.
func (r *reconciler) offerTemplate(ctx context.Context, p *pass.State, total *action.Result) error {
	crd := p.CRDs[slices.IndexFunc(p.CRDs, func(c *metav1.PartialObjectMetadata) bool { return c.Name == compliance.CRD })]
	if crd.Labels[templateLabel] == "template" || !p.HasCRD(compliance.PolicyCRD) {
		return nil
	}
	if time.Now().Before(r.nextOffer) {
		total.Recheck(r.nextOffer)
		return nil
	}
	refused, err := r.frameworkWithoutRights(ctx)
	if err != nil {
		return fmt.Errorf("checking the Policy framework's rights: %w", err)
	}
	if refused != "" {
		r.nextOffer = time.Now().Add(r.Patience / 20)
		total.Recheck(r.nextOffer)
		if p.Install != nil {
			r.event(p.Install, nil, corev1.EventTypeWarning, "PolicyFrameworkLacksRights", "OfferTemplate", fmt.Sprintf(
				"Policies cannot use GitOpsCompliance until %s is bound to the ClusterRole gitops-policy-framework", refused))
		}
		return nil
	}
	labelled := crd.DeepCopy()
	metav1.SetMetaDataLabel(&labelled.ObjectMeta, templateLabel, "template")
	act := action.Patch(crd, labelled, "label CRD %s for the Policy framework", crd.Name)
	act.Unconditional = true
	if err := r.write(ctx, act); err != nil {
		return fmt.Errorf("could not %s: %w", act.What, err)
	}
	return nil
}

// frameworkWithoutRights returns an account of the framework that may not list GitOpsCompliances, or "". A cluster
// that hosts the add-ons of other clusters runs several frameworks.
func (r *reconciler) frameworkWithoutRights(ctx context.Context) (string, error) {
	accounts := []string{frameworkAccount}
	for _, name := range frameworkNames {
		deployments, err := read.List[appsv1.Deployment](ctx, r.watches.Live(), read.Query{Name: name})
		if err != nil {
			return "", err
		}
		for _, d := range deployments {
			accounts = append(accounts, "system:serviceaccount:"+d.Namespace+":"+cmp.Or(d.Spec.Template.Spec.ServiceAccountName, "default"))
		}
	}
	for _, account := range slices.Compact(accounts) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: account, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: v1alpha1.Group, Resource: "gitopscompliances"},
		}}
		if err := r.client.Create(ctx, review); err != nil || !review.Status.Allowed {
			return account, err
		}
	}
	return "", nil
}
