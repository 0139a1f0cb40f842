package objects

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// liveSettings are the fields of an ArgoCD's spec that change without a restart: the operator only copies them into
// ConfigMaps that Argo CD watches. oidcConfig and extraConfig are not listed, because the server restarts itself when
// its sign-on settings change.
var liveSettings = []string{
	"banner", "disableAdmin", "gaAnonymizeUsers", "gaTrackingID", "helpChatText", "helpChatURL", "initialSSHKnownHosts",
	"kustomizeBuildOptions", "rbac", "resourceActions", "resourceExclusions", "resourceHealthChecks", "resourceIgnoreDifferences",
	"resourceInclusions", "statusBadgeEnabled", "usersAnonymousEnabled",
}

// restartingFields returns those of an object's fields whose change may restart an instance that the object
// configures.
func restartingFields(id ID, fields []string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		top, _, _ := strings.Cut(field, ".")
		// The operator's checksum of a trusted ConfigMap covers its metadata too.
		return top == "metadata" && id.Kind != configMapKind || id.Kind == ArgoCDKind && slices.Contains(liveSettings, section(field))
	})
}

// section returns the top-level field of the spec that contains a field, or "".
func section(field string) string {
	if names := strings.Split(field, "."); len(names) > 1 && names[0] == "spec" {
		return names[1]
	}
	return ""
}

// configuredInstances returns the namespace of the instances that an object may configure, and a test for whether it
// configuredInstances a given one. The test is nil for an object that configures none.
func configuredInstances(obj action.Object) (namespace string, test func(*Instance) bool) {
	named := func(name string) func(*Instance) bool { return func(i *Instance) bool { return i.Name == name } }
	switch id, owner := IDOf(obj), metav1.GetControllerOf(obj); {
	case id.Kind == ArgoCDKind:
		return id.Namespace, named(id.Name)
	case id.Kind == serviceKind:
		return defaultInstance.Namespace, named(defaultInstance.Name)
	case id.Kind == configMapKind:
		return id.Namespace, func(i *Instance) bool { return slices.Contains(i.TrustedConfigMaps, id.Name) }
	case (id.Kind.Kind == workload.Deployment || id.Kind.Kind == workload.StatefulSet) && owner != nil && owner.Kind == ArgoCDKind.Kind:
		return id.Namespace, named(owner.Name)
	}
	return "", nil
}

// blockedRestarts returns the instances that a change of an object's fields would restart while restarts are not
// allowed. If the snapshot lacks the instances, it adds their namespace to NeedsInstances, and known is false.
func (d *decider) blockedRestarts(obj action.Object, fields []string) (instances []*Instance, known bool) {
	namespace, configured := configuredInstances(obj)
	if configured == nil || len(restartingFields(IDOf(obj), fields)) == 0 || d.Window.Open || !d.spec.Enforced() {
		return nil, true
	}
	if instances, known = d.Instances[namespace]; !known {
		d.NeedsInstances = append(d.NeedsInstances, namespace)
	}
	return slices.DeleteFunc(slices.Clone(instances), func(i *Instance) bool { return !configured(i) }), known
}

// writeBookkeeping adds a write that only the agent cares about, and reports whether it did. If the write would
// restart Argo CD, it is silently put off until a window opens.
func (d *decider) writeBookkeeping(obj action.Object, act action.Action) bool {
	if instances, known := d.blockedRestarts(obj, []string{"metadata"}); !known || len(instances) > 0 {
		d.Recheck(d.Window.Opens)
		return false
	}
	d.do(act.AsBookkeeping())
	return true
}

// createOrDelete passes on the creation or deletion of an object. Only for a ConfigMap can that restart a running
// instance.
func (d *decider) createOrDelete(act action.Action, write func(action.Action)) {
	if IDOf(act.Object).Kind == configMapKind {
		d.writeUnlessRestart(act.Object, []string{"data"}, act, write)
	} else {
		write(act)
	}
}

// writeUnlessRestart passes an action to write, unless it would restart Argo CD and that is not allowed now. fields
// are the fields of the object that the action changes.
func (d *decider) writeUnlessRestart(obj action.Object, fields []string, act action.Action, write func(action.Action)) {
	instances, known := d.blockedRestarts(obj, fields)
	if !known {
		d.report(action.Unknown, v1alpha1.ReasonObservationFailed, "the agent will not %s until it can tell whether that restarts Argo CD", act.What)
		return
	}
	if len(instances) == 0 {
		write(act)
		return
	}
	var sections []string
	if IDOf(obj).Kind == ArgoCDKind {
		for _, field := range restartingFields(IDOf(obj), fields) {
			sections = append(sections, section(field))
		}
	}
	for _, instance := range instances {
		if down, recheck := instance.down(sections, d.Now); !down {
			d.report(action.Progressing, d.Window.Reason(), "the restart to %s %s", act.What, d.Window.Waiting())
			d.Recheck(d.Window.Opens)
			d.Recheck(recheck)
			return
		}
	}
	d.writeIfPermitted(act)
}

// writeIfPermitted adds a write that needs a permit but no window.
func (d *decider) writeIfPermitted(act action.Action) { d.writeIfOpen(d.Window.PermitOnly(), act) }

// deleteIfPermitted is like writeIfPermitted, and also waits for the end of a freeze.
func (d *decider) deleteIfPermitted(act action.Action) { d.writeIfOpen(d.Window.ForDeletion(), act) }

func (d *decider) writeIfOpen(state window.State, act action.Action) {
	if !state.Open && d.spec.Enforced() {
		d.report(action.Progressing, state.Reason(), "the step to %s %s", act.What, state.Waiting())
		d.Recheck(state.Opens)
		return
	}
	d.do(act)
}

// justApplied reports whether an object's controller may still be reacting to the agent's last apply.
func justApplied(obj metav1.Object, now time.Time) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == Manager && entry.Time != nil && now.Before(entry.Time.Add(rewriteDelay))
	})
}
