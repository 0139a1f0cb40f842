package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// apply makes a result's writes in order, and reports whether it got to the end. If not, it adds the
// reason to the result. An independent write that fails is left for the next decision to report.
func (r *reconciler) apply(ctx context.Context, p *pass, result *plan.Result) (bool, error) {
	for _, action := range result.Actions {
		if fight := r.fights.lost(action, p.now); fight != nil {
			result.Report(action.Condition, r.nameRival(ctx, fight, action))
			result.Recheck(fight.resume())
			return false, nil
		}
		switch err := r.write(ctx, action); {
		case err != nil && action.Independent:
			log.FromContext(ctx).Info("Going on after a failed write", "what", action.What, "cause", err.Error())
			r.fights.refused.add(action, err, time.Now())
			continue
		case outdated(action, err) && r.stale < maxStale:
			return false, fmt.Errorf("%w: %w", errStale, err)
		case err != nil:
			result.Report(action.Condition, applyFailed(action, err))
			return false, fmt.Errorf("could not %s: %w", action.What, err)
		}
		r.fights.wrote(action, p.now)
		log.FromContext(ctx).Info("Done", "what", action.What, "object", client.ObjectKeyFromObject(action.Object))
		if !action.Bookkeeping {
			r.noteDone(p, action)
		}
	}
	return true, nil
}

// cleanUp makes those actions that are made even when the spec is not enforced.
func (r *reconciler) cleanUp(ctx context.Context, p *pass, actions []plan.Action) error {
	result := plan.Result{Actions: slices.DeleteFunc(slices.Clone(actions), func(a plan.Action) bool { return !a.Cleanup })}
	_, err := r.apply(ctx, p, &result)
	return err
}

// noteDone adds a write to the pass's Event, or begins another if that one is full.
func (r *reconciler) noteDone(p *pass, action plan.Action) {
	if len(doneMessage(append(p.done, action))) > v1alpha1.MaxMessageLength {
		r.announceDone(p)
	}
	p.done = append(p.done, action)
}

// announceDone records one Event for the writes that have had none.
func (r *reconciler) announceDone(p *pass) {
	if len(p.done) > 0 {
		r.event(p.install, p.done[len(p.done)-1].Object, corev1.EventTypeNormal, "Enforced", "Enforce", doneMessage(p.done))
	}
	p.done = nil
}

func doneMessage(done []plan.Action) string {
	whats := make([]string, len(done))
	for i, action := range done {
		whats[i] = action.What
	}
	return "done: " + strings.Join(whats, "; ")
}

// outdated reports whether a write failed because its object is no longer as it was read.
func outdated(action plan.Action, err error) bool {
	switch action.Verb {
	case plan.VerbCreate:
		return apierrors.IsAlreadyExists(err)
	case plan.VerbApply:
		return apierrors.IsConflict(err)
	}
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func (r *reconciler) write(ctx context.Context, action plan.Action) (err error) {
	// The client overwrites its argument, which may belong to an informer.
	obj, ok := action.Object.DeepCopyObject().(client.Object)
	if !ok {
		return fmt.Errorf("%T is not an API object", action.Object)
	}
	switch action.Verb {
	case plan.VerbCreate:
		err = r.client.Create(ctx, obj)
	case plan.VerbPatch:
		err = r.client.Patch(ctx, obj, patchOf(action))
	case plan.VerbPatchStatus:
		err = r.client.Status().Patch(ctx, obj, patchOf(action))
	case plan.VerbApply:
		manifest, ok := obj.(*unstructured.Unstructured)
		if !ok {
			return fmt.Errorf("%T cannot be applied", obj)
		}
		err = r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner(action.Manager), client.ForceOwnership)
	case plan.VerbDelete:
		err = r.delete(ctx, action, obj)
	}
	switch {
	case err == nil:
		r.metrics.Wrote(action.Verb, metrics.Success)
		r.watches.AwaitWrite(ctx, obj, action.Verb == plan.VerbDelete)
	case outdated(action, err):
		r.metrics.Wrote(action.Verb, metrics.Conflict)
	default:
		r.metrics.Wrote(action.Verb, metrics.Error)
	}
	return err
}

// patchOf returns a patch that fails if the object has changed. A workload's is strategic, since the
// cache holds only a part of each of its containers.
func patchOf(action plan.Action) client.Patch {
	before := action.Before
	if action.Unconditional {
		return client.MergeFrom(before)
	}
	switch before.(type) {
	case *appsv1.Deployment, *appsv1.StatefulSet:
		return client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{})
	}
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// delete goes through the untyped client. The API server answers with the object if a finalizer holds
// it, and the typed client takes an answer of a kind outside the scheme for a failure.
func (r *reconciler) delete(ctx context.Context, action plan.Action, obj client.Object) error {
	kind, err := r.client.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	target := &unstructured.Unstructured{}
	target.SetGroupVersionKind(kind)
	target.SetNamespace(obj.GetNamespace())
	target.SetName(obj.GetName())
	preconditions := client.Preconditions{UID: new(obj.GetUID())}
	if !action.Unconditional {
		preconditions.ResourceVersion = new(obj.GetResourceVersion())
	}
	return r.client.Delete(ctx, target, client.PropagationPolicy(metav1.DeletePropagationBackground), preconditions)
}

// describeActions returns, by condition, what a result's actions would do.
func describeActions(result *plan.Result) map[string]string {
	would := map[string]string{}
	for _, action := range result.Actions {
		if !action.Bookkeeping {
			would[action.Condition] = strings.TrimPrefix(would[action.Condition]+"; "+action.What, "; ")
		}
	}
	return would
}

// reportNotPermitted turns a result's actions into findings that ask the hub for a permit. They replace
// what the planner found, which describes the actions as under way.
func reportNotPermitted(result *plan.Result) {
	for condition, would := range describeActions(result) {
		delete(result.Findings, condition)
		result.Report(condition, plan.Found(plan.Progressing, v1alpha1.ReasonWaitingForAdmission, "the agent %s, and will then %s", window.WaitingForPermit, would))
	}
}

// reportNotEnforced turns a result's actions into findings.
func reportNotEnforced(result *plan.Result) {
	for condition, would := range describeActions(result) {
		finding := plan.Found(plan.Failing, v1alpha1.ReasonNotEnforced, "enforce would %s", would)
		if worse := result.Findings[condition]; worse.Outcome >= plan.Failing {
			worse.Message += "; " + finding.Message
			result.Findings[condition] = worse
		}
		result.Report(condition, finding)
	}
}
