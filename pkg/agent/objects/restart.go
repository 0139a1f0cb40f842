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

// liveSettings are the fields of an ArgoCD's spec that the operator only copies into ConfigMaps, which
// Argo CD reads as it runs. oidcConfig and extraConfig are not among them: the server restarts itself
// when its sign-on settings change.
var liveSettings = []string{
	"banner", "disableAdmin", "gaAnonymizeUsers", "gaTrackingID", "helpChatText", "helpChatURL", "initialSSHKnownHosts",
	"kustomizeBuildOptions", "rbac", "resourceActions", "resourceExclusions", "resourceHealthChecks", "resourceIgnoreDifferences",
	"resourceInclusions", "statusBadgeEnabled", "usersAnonymousEnabled",
}

// restarting returns those fields of an object whose change may restart an instance that it configures.
func restarting(id ID, fields []string) []string {
	return slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		top, _, _ := strings.Cut(field, ".")
		// The operator's checksum of a trusted ConfigMap covers its metadata too.
		return top == "metadata" && id.Kind != configMapKind || id.Kind == ArgoCDKind && slices.Contains(liveSettings, section(field))
	})
}

// section returns the field of the spec that a field is in, or "".
func section(field string) string {
	if names := strings.Split(field, "."); len(names) > 1 && names[0] == "spec" {
		return names[1]
	}
	return ""
}

// configures returns the namespace of the instances that an object may configure, and the test for
// one that it does. The test is nil for any other object.
func configures(obj action.Object) (namespace string, test func(*Instance) bool) {
	named := func(name string) func(*Instance) bool { return func(i *Instance) bool { return i.Name == name } }
	switch id, owner := IDOf(obj), metav1.GetControllerOf(obj); {
	case id.Kind == ArgoCDKind:
		return id.Namespace, named(id.Name)
	case id.Kind == serviceKind:
		return defaultInstance.Namespace, named(defaultInstance.Name)
	case id.Kind == configMapKind:
		return id.Namespace, func(i *Instance) bool { return slices.Contains(i.Trusted, id.Name) }
	case (id.Kind.Kind == workload.Deployment || id.Kind.Kind == workload.StatefulSet) && owner != nil && owner.Kind == ArgoCDKind.Kind:
		return id.Namespace, named(owner.Name)
	}
	return "", nil
}

// restarted returns the instances that a change of an object's fields would restart when none may be.
// If it cannot tell, it asks for them to be read.
func (p *planner) restarted(obj action.Object, fields []string) (instances []*Instance, known bool) {
	namespace, configured := configures(obj)
	if configured == nil || len(restarting(IDOf(obj), fields)) == 0 || p.Window.Open || !p.spec.Enforced() {
		return nil, true
	}
	if instances, known = p.Instances[namespace]; !known {
		p.Unread = append(p.Unread, namespace)
	}
	return slices.DeleteFunc(slices.Clone(instances), func(i *Instance) bool { return !configured(i) }), known
}

// keepRecord makes a write that only the agent cares about, and reports whether it did. One that would
// restart Argo CD waits for a window, and is no reason to ask for one.
func (p *planner) keepRecord(obj action.Object, act action.Action) bool {
	if instances, known := p.restarted(obj, []string{"metadata"}); !known || len(instances) > 0 {
		p.Recheck(p.Window.Opens)
		return false
	}
	p.do(act.AsBookkeeping())
	return true
}

// changeWhole creates or deletes an object. Of such writes, only those of a ConfigMap can restart an
// instance that stays.
func (p *planner) changeWhole(act action.Action, write func(action.Action)) {
	if IDOf(act.Object).Kind == configMapKind {
		p.change(act.Object, []string{"data"}, act, write)
	} else {
		write(act)
	}
}

// change passes an action to write, unless it would restart Argo CD and may not begin yet. Fields are
// those of the object that it changes.
func (p *planner) change(obj action.Object, fields []string, act action.Action, write func(action.Action)) {
	instances, known := p.restarted(obj, fields)
	if !known {
		p.report(action.Unknown, v1alpha1.ReasonObservationFailed, "the agent will not %s until it can tell whether that restarts Argo CD", act.What)
		return
	}
	if len(instances) == 0 {
		write(act)
		return
	}
	var sections []string
	if IDOf(obj).Kind == ArgoCDKind {
		for _, field := range restarting(IDOf(obj), fields) {
			sections = append(sections, section(field))
		}
	}
	for _, instance := range instances {
		if down, recheck := instance.down(sections, p.Now); !down {
			p.report(action.Progressing, p.Window.Reason(), "the restart to %s %s", act.What, p.Window.Waiting())
			p.Recheck(p.Window.Opens)
			p.Recheck(recheck)
			return
		}
	}
	p.begin(act)
}

// begin makes a write that needs no window, if the hub permits it.
func (p *planner) begin(act action.Action) {
	if p.Window.NoPermit && p.spec.Enforced() {
		p.report(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "the step to %s %s", act.What, window.WaitingForPermit)
		return
	}
	p.do(act)
}

// justApplied reports whether an object's controller may still be answering the agent's last apply.
func justApplied(obj metav1.Object, now time.Time) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == Manager && entry.Time != nil && now.Before(entry.Time.Add(rewriteDelay))
	})
}
