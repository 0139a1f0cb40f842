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

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// apply makes a result's writes in order, and reports whether it got to the end. If not, it adds the
// reason to the result. An independent write that fails is left for the next decision to report.
func (r *reconciler) apply(ctx context.Context, p *pass, result *action.Result) (bool, error) {
	for _, act := range result.Actions {
		if fight := r.fights.lost(act, p.now); fight != nil {
			result.Report(act.Condition, r.nameRival(ctx, fight, act))
			result.Recheck(fight.resume())
			return false, nil
		}
		switch err := r.write(ctx, act); {
		case err != nil && act.Independent:
			log.FromContext(ctx).Info("Going on after a failed write", "what", act.What, "cause", err.Error())
			r.fights.refused.add(act, err, time.Now())
			continue
		case outdated(act, err) && r.stale < maxStale:
			return false, fmt.Errorf("%w: %w", errStale, err)
		case err != nil:
			result.Report(act.Condition, applyFailed(act, err))
			return false, fmt.Errorf("could not %s: %w", act.What, err)
		}
		r.fights.wrote(act, p.now)
		log.FromContext(ctx).Info("Done", "what", act.What, "object", client.ObjectKeyFromObject(act.Object))
		if !act.Bookkeeping {
			r.noteDone(p, act)
		}
	}
	return true, nil
}

// cleanUp makes those actions that are made even when the spec is not enforced.
func (r *reconciler) cleanUp(ctx context.Context, p *pass, actions []action.Action) error {
	result := action.Result{Actions: slices.DeleteFunc(slices.Clone(actions), func(a action.Action) bool { return !a.Cleanup })}
	_, err := r.apply(ctx, p, &result)
	return err
}

// noteDone adds a write to the pass's Event, or begins another if that one is full.
func (r *reconciler) noteDone(p *pass, act action.Action) {
	if len(doneMessage(append(p.done, act))) > v1alpha1.MaxMessageLength {
		r.announceDone(p)
	}
	p.done = append(p.done, act)
}

// announceDone records one Event for the writes that have had none.
func (r *reconciler) announceDone(p *pass) {
	if len(p.done) > 0 {
		r.event(p.install, p.done[len(p.done)-1].Object, corev1.EventTypeNormal, "Enforced", "Enforce", doneMessage(p.done))
	}
	p.done = nil
}

func doneMessage(done []action.Action) string {
	whats := make([]string, len(done))
	for i, act := range done {
		whats[i] = act.What
	}
	return "done: " + strings.Join(whats, "; ")
}

// outdated reports whether a write failed because its object is no longer as it was read.
func outdated(act action.Action, err error) bool {
	switch act.Verb {
	case action.VerbCreate:
		return apierrors.IsAlreadyExists(err)
	case action.VerbApply:
		return apierrors.IsConflict(err)
	}
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func (r *reconciler) write(ctx context.Context, act action.Action) (err error) {
	// The client overwrites its argument, which may belong to an informer.
	obj, ok := act.Object.DeepCopyObject().(client.Object)
	if !ok {
		return fmt.Errorf("%T is not an API object", act.Object)
	}
	switch act.Verb {
	case action.VerbCreate:
		err = r.client.Create(ctx, obj)
	case action.VerbPatch:
		err = r.client.Patch(ctx, obj, patchOf(act))
	case action.VerbPatchStatus:
		err = r.client.Status().Patch(ctx, obj, patchOf(act))
	case action.VerbApply:
		manifest, ok := obj.(*unstructured.Unstructured)
		if !ok {
			return fmt.Errorf("%T cannot be applied", obj)
		}
		err = r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner(act.Manager), client.ForceOwnership)
	case action.VerbDelete:
		err = r.delete(ctx, act, obj)
	}
	switch {
	case err == nil:
		r.metrics.Wrote(act.Verb, metrics.Success)
		r.watches.AwaitWrite(ctx, obj, act.Verb == action.VerbDelete)
	case outdated(act, err):
		r.metrics.Wrote(act.Verb, metrics.Conflict)
	default:
		r.metrics.Wrote(act.Verb, metrics.Error)
	}
	return err
}

// patchOf returns a patch that fails if the object has changed. A workload's is strategic, since the
// cache holds only a part of each of its containers.
func patchOf(act action.Action) client.Patch {
	before := act.Before
	if act.Unconditional {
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
func (r *reconciler) delete(ctx context.Context, act action.Action, obj client.Object) error {
	kind, err := r.client.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	target := &unstructured.Unstructured{}
	target.SetGroupVersionKind(kind)
	target.SetNamespace(obj.GetNamespace())
	target.SetName(obj.GetName())
	preconditions := client.Preconditions{UID: new(obj.GetUID())}
	if !act.Unconditional {
		preconditions.ResourceVersion = new(obj.GetResourceVersion())
	}
	return r.client.Delete(ctx, target, client.PropagationPolicy(metav1.DeletePropagationBackground), preconditions)
}

// describeActions returns, by condition, what a result's actions would do.
func describeActions(result *action.Result) map[string]string {
	would := map[string]string{}
	for _, act := range result.Actions {
		if !act.Bookkeeping {
			would[act.Condition] = strings.TrimPrefix(would[act.Condition]+"; "+act.What, "; ")
		}
	}
	return would
}

// reportNotPermitted turns a result's actions into findings that ask the hub for a permit. They replace
// what the planner found, which describes the actions as under way.
func reportNotPermitted(result *action.Result) {
	for condition, would := range describeActions(result) {
		delete(result.Findings, condition)
		result.Report(condition, action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "the agent %s, and will then %s", window.WaitingForPermit, would))
	}
}

// reportNotEnforced turns a result's actions into findings.
func reportNotEnforced(result *action.Result) {
	for condition, would := range describeActions(result) {
		finding := action.NewFinding(action.Failing, v1alpha1.ReasonNotEnforced, "enforce would %s", would)
		if worse := result.Findings[condition]; worse.Outcome >= action.Failing {
			worse.Message += "; " + finding.Message
			result.Findings[condition] = worse
		}
		result.Report(condition, finding)
	}
}
