package faults_test

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/proxy"
)

// backup has what a backup tool puts back: no status, UID or owner.
type backup struct {
	policy          client.Object
	addOns, targets []client.Object
}

func (s *scene) backUp() backup {
	keep := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, Labels: m.Labels, Annotations: m.Annotations}
	}
	policy := awaitObject[v1alpha1.GitOpsPolicy](s, policyKey)
	saved := backup{policy: &v1alpha1.GitOpsPolicy{ObjectMeta: keep(policy.ObjectMeta), Spec: policy.Spec}}
	for _, c := range s.clusters {
		addOn := awaitObject[addonv1beta1.ManagedClusterAddOn](s, fleet.AddOnKey(c.Name))
		saved.addOns = append(saved.addOns, &addonv1beta1.ManagedClusterAddOn{ObjectMeta: keep(addOn.ObjectMeta), Spec: addOn.Spec})
		target := awaitObject[v1alpha1.GitOpsTarget](s, fleet.AddOnKey(c.Name))
		saved.targets = append(saved.targets, &v1alpha1.GitOpsTarget{ObjectMeta: keep(target.ObjectMeta), Spec: target.Spec})
	}
	return saved
}

// remove deletes objects from the hub, and waits until they have gone.
func (s *scene) remove(objects ...client.Object) {
	s.Helper()
	for _, o := range objects {
		require.NoError(s, s.hub.Delete(s.Context(), o))
		s.awaitGone(s.hub, client.ObjectKeyFromObject(o), o.DeepCopyObject().(client.Object))
	}
}

func (s *scene) awaitGone(c client.Reader, key client.ObjectKey, kind client.Object) {
	s.Helper()
	s.await(key.String()+" to go", func(ctx context.Context) error {
		err := c.Get(ctx, key, kind)
		if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
			return nil
		}
		return cmp.Or(err, errors.New("it is still there"))
	})
}

// restore creates objects in any order.
func (s *scene) restore(objects ...client.Object) {
	s.Helper()
	for _, o := range shuffled(s.random, objects...) {
		require.NoError(s, s.hub.Create(s.Context(), o))
	}
}

// wipe leaves the hub with nothing of a backup. The manager would put back a target while its add-on exists.
func (s *scene) wipe(saved backup) {
	s.remove(saved.addOns...)
	s.remove(saved.policy)
	for _, c := range s.clusters {
		awaitObject(s, fleet.AddOnKey(c.Name), fleet.Because(v1alpha1.ReasonAddOnRemoved))
	}
	s.awaitRestOf([]*proxy.Proxy{s.hubProxy}, time.Second, func(context.Context) error { return nil })
	s.remove(saved.targets...)
}

// restoreStoppedRollouts checks that a restore lets no release past a halt or a pause. The rollout
// has no canaries, so that only the record of the first cluster's failure protects the second.
func restoreStoppedRollouts(s *scene) {
	first, second := s.canary, s.follower
	brokenImage := olm.ArgoCDImage(version(s.release + 1))
	// If the image could not be pulled, the operator itself would delete the StatefulSet, which the guard forbids.
	first.Kubelet.Crash(brokenImage)
	// Otherwise the one slot goes to whichever cluster OCM tells first.
	s.goOffline(second)
	s.raise(&v1alpha1.Rollout{
		MaxConcurrency:   new(intstr.FromInt32(1)),
		MinSuccessTime:   &metav1.Duration{Duration: time.Hour},
		ProgressDeadline: &metav1.Duration{Duration: time.Second},
	}, first)
	stands := func(state v1alpha1.RolloutState, checks ...fleet.Check[v1alpha1.GitOpsTarget]) func(context.Context) error {
		return func(ctx context.Context) error {
			_, policyErr := read(ctx, s.hub, policyKey, summarised, fleet.RolloutIs(state))
			_, firstErr := s.target(ctx, first, checks...)
			_, secondErr := s.target(ctx, second, fleet.Because(v1alpha1.ReasonWaitingForRollout))
			return cmp.Or(policyErr, firstErr, secondErr)
		}
	}
	failed := []fleet.Check[v1alpha1.GitOpsTarget]{fleet.Installed(version(s.release)), fleet.Because(v1alpha1.ReasonWorkloadsNotReady)}
	halted := stands(v1alpha1.RolloutHalted, failed...)
	awaitObject(s, fleet.AddOnKey(first.Name), failed...)
	require.NoError(s, second.Managed.GoOnline(s.Context()))
	s.await("the rollout to halt", halted)

	s.Log("a halt outlasts a restore that brings the policy back last")
	saved := s.backUp()
	s.wipe(saved)
	s.restore(saved.targets...)
	s.restore(saved.addOns...)
	for _, c := range s.clusters {
		awaitObject(s, fleet.AddOnKey(c.Name), func(t *v1alpha1.GitOpsTarget) error {
			if t.Spec.Hold == nil {
				return errors.New("it has no hold")
			}
			return fleet.Expect("the hold", t.Spec.Hold.Reason, v1alpha1.ReasonPolicyNotFound)
		})
	}
	s.restore(saved.policy)
	s.awaitRest(roundQuiet, halted)

	s.Log("a halt outlasts a restore from a backup with no targets")
	saved = s.backUp()
	s.wipe(saved)
	s.restore(append(saved.addOns, saved.policy)...)
	// The second cluster gets no agent before its turn.
	s.awaitRestOf([]*proxy.Proxy{s.hubProxy, first.proxy}, roundQuiet, halted)

	s.Log("so does a pause")
	s.editPolicy(func(spec *v1alpha1.GitOpsPolicySpec) {
		spec.Rollout = &v1alpha1.Rollout{Paused: true, MinSuccessTime: &metav1.Duration{Duration: minSuccessTime}}
	})
	first.Kubelet.Fix(brokenImage)
	s.await("the failure to end", stands(v1alpha1.RolloutPaused))
	saved = s.backUp()
	s.wipe(saved)
	s.restore(append(saved.addOns, saved.policy)...)
	s.awaitRestOf([]*proxy.Proxy{s.hubProxy}, roundQuiet, stands(v1alpha1.RolloutPaused, fleet.Because(v1alpha1.ReasonWaitingForRollout)))

	s.allow(second)
	s.editPolicy(func(spec *v1alpha1.GitOpsPolicySpec) {
		spec.Rollout = &v1alpha1.Rollout{MinSuccessTime: &metav1.Duration{Duration: minSuccessTime}}
	})
	s.settle()
}
