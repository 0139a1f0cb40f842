package channels

import (
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Unusable returns why a cluster's agent would find a spec's channel unusable, or nil. The target may be nil.
func (ix Index) Unusable(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) *v1alpha1.Hold {
	if op.Unwanted() {
		return nil
	}
	view, named := ix.packageView(target, op), NameOf(op.Channel)
	// Another cluster's catalog may be out of date, so only the cluster's own report or the name can show that a channel is too old.
	tooOld := named.EndsBefore(view.Installed)
	if view.Own && view.Listed() {
		tooOld = view.Channel.EndsBelow(view.Installed)
	}
	if tooOld {
		return &v1alpha1.Hold{Reason: v1alpha1.ReasonChannelTooOld,
			Message: fmt.Sprintf("%s ends below the installed %s, so it would never bring a patch: choose a newer operator.channel", describe(op), view.Installed)}
	}

	if message, inside := view.excluded(op); message != "" && !inside {
		return &v1alpha1.Hold{Reason: v1alpha1.ReasonCeilingBelowChannel, Message: message}
	}
	return nil
}

// NoPatches returns a message if a cluster is already in a spec's channel, and maxVersion is below the whole channel.
// The operator keeps running, so that is no error, but it gets no patch. The target may be nil.
func (ix Index) NoPatches(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) string {
	if message, inside := ix.packageView(target, op).excluded(op); inside && !op.Unwanted() {
		return message
	}
	return ""
}

// packageView is like View, but has no installed version if that is of another package.
func (ix Index) packageView(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) View {
	view := ix.View(target, op)
	if target != nil && target.Spec.Install != nil && target.Spec.Install.Operator.PackageName() != op.PackageName() {
		view.Installed = operatorversion.Version{}
	}
	return view
}

// excluded returns a message if maxVersion is under the whole channel, and whether the cluster is in it.
func (v View) excluded(op *v1alpha1.OperatorSpec) (message string, inside bool) {
	channel := v.Channel
	if len(channel) == 0 {
		channel = operatorversion.NewChannel([]operatorversion.Release{{Version: NameOf(op.Channel).Start()}})
	}
	limits, err := operatorversion.NewLimits(nil, "", op.MaxVersion)
	if err != nil || !limits.BelowChannel(channel) {
		return "", false
	}
	return fmt.Sprintf("%s begins at %s, so a maxVersion of %s excludes all of it: raise that, or choose another operator.channel",
		describe(op), channel[0].Version, op.MaxVersion), v.Installed.Compare(channel[0].Version) >= 0
}

func describe(op *v1alpha1.OperatorSpec) string {
	if op.Channel == "" {
		return "the cluster's channel"
	}
	return "channel " + op.Channel
}
