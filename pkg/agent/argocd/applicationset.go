package argocd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// PolicyEnv sets the ApplicationSet controller's policy.
	PolicyEnv = "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY"
	// OverrideEnv lets an ApplicationSet choose its own. Its default depends on how the policy was
	// set, so the agent always writes both.
	OverrideEnv = "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_POLICY_OVERRIDE"
	// Record is the annotation, and the label, of an ArgoCD that remembers an ApplicationSet policy.
	Record = v1alpha1.Group + "/applicationset-policy"

	envKey record.Key[envRecord] = Record

	policyFlag   = "--policy"
	overrideFlag = "--enable-policy-override"

	appSetReady = v1alpha1.ConditionApplicationSetReady
)

// envRecord is what an ArgoCD remembers.
type envRecord struct {
	// Applied are the agent's variables, and Before those of the same names that they replaced.
	Applied []corev1.EnvVar `json:"applied"`
	Before  []corev1.EnvVar `json:"before,omitempty"`
	// Since is when they were last written.
	Since metav1.Time `json:"since"`
}

// PlanApplicationSet gives the instance's ApplicationSet controller the policy, and takes it from
// any instance that should no longer have it.
func PlanApplicationSet(s *Snapshot) action.Result {
	var result action.Result
	for _, former := range s.Former {
		s.undo(&result, former)
	}
	switch {
	case s.Spec.ApplicationSet.Policy == "":
		if s.Instance != nil && envKey.On(s.Instance) {
			s.undo(&result, s.Instance)
		}
	case s.Instance != nil:
		s.enforce(&result, s.Instance)
	case !s.OperatorReady || s.operatorCreates():
		result.Report(appSetReady, action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForArgoCD, "waiting for %s", s.name()))
	default:
		result.Report(appSetReady, action.NewFinding(action.Failing, v1alpha1.ReasonArgoCDNotFound,
			"there is no %s to give the ApplicationSet policy; create it, or correct argoCD.name and argoCD.namespace", s.name()))
	}
	return result
}

func (s *Snapshot) enforce(result *action.Result, i *Instance) {
	memory, err := envKey.Read("ArgoCD", i)
	if err != nil {
		result.Report(appSetReady, record.Unreadable(err))
		return
	}
	want := s.Spec.ApplicationSet
	ours := []corev1.EnvVar{
		{Name: PolicyEnv, Value: string(want.Policy)},
		{Name: OverrideEnv, Value: strconv.FormatBool(want.EnablePolicyOverride)},
	}
	policy := fmt.Sprintf("the ApplicationSet policy %s with enablePolicyOverride %t", want.Policy, want.EnablePolicyOverride)
	if controller, found := i.abandoned(); found {
		s.enforceAbandoned(result, i, controller, memory, ours, policy)
		return
	}
	if !i.Spec.ApplicationSet.Runs() {
		// Writing the variables could start a controller that nobody asked for.
		result.Report(appSetReady, action.NewFinding(action.Deferred, v1alpha1.ReasonApplicationSetDisabled,
			"%s runs no ApplicationSet controller; the policy is applied once its spec.applicationSet enables one", i))
		return
	}
	s.reportFlags(result, i.Spec.ApplicationSet.ExtraCommandArgs, "spec.applicationSet.extraCommandArgs of "+i.String())

	env := i.Spec.ApplicationSet.Env
	if holds(env, ours) && (!envKey.On(i) || holds(memory.Applied, ours)) {
		s.verify(result, i, ours, policy, memory.Since)
		return
	}
	after := s.remembering(i, memory, env, ours)
	after.Spec.ApplicationSet.Env = with(after.Spec.ApplicationSet.Env, ours)
	s.write(result, i, !holds(env, ours), action.Patch(i.ArgoCD, after, "give %s %s", i, policy))
}

func (s *Snapshot) reportFlags(result *action.Result, args []string, where string) {
	if flags := defeatingFlags(args, s.Spec.ApplicationSet); len(flags) > 0 {
		result.Report(appSetReady, action.NewFinding(action.Blocked, v1alpha1.ReasonOverriddenByFlag,
			"the command line overrides the ApplicationSet policy; remove %s from %s", strings.Join(flags, " and "), where))
	}
}

// remembering returns a copy of the ArgoCD whose record says that ours are being written into env.
func (s *Snapshot) remembering(i *Instance, memory envRecord, env, ours []corev1.EnvVar) *foreign.ArgoCD {
	next := envRecord{Applied: ours, Before: memory.Before, Since: metav1.NewTime(s.Now)}
	if !envKey.On(i) {
		for _, variable := range ours {
			next.Before = append(next.Before, named(env, variable.Name)...)
		}
	}
	after := i.DeepCopy()
	envKey.Write(after, next)
	return after
}

// verify reports whether the operator has passed the variables on to the controller.
func (s *Snapshot) verify(result *action.Result, i *Instance, ours []corev1.EnvVar, policy string, since metav1.Time) {
	controller, found := i.component(applicationSetController)
	if since.IsZero() {
		since = i.CreationTimestamp
	}
	switch deadline := since.Add(s.Patience); {
	case found && slices.ContainsFunc(controller.Template.Spec.Containers, func(c corev1.Container) bool { return holds(c.Env, ours) }):
		result.Report(appSetReady, action.NewFinding(action.Met, v1alpha1.ReasonPolicyApplied, "%s has %s", i, policy))
	case s.Now.Before(deadline):
		result.Report(appSetReady, action.NewFinding(action.Progressing, v1alpha1.ReasonPolicyNotApplied,
			"waiting for the operator to give the controller of %s %s", i, policy))
		result.Recheck(deadline)
	default:
		result.Report(appSetReady, action.NewFinding(action.Failing, v1alpha1.ReasonPolicyNotApplied,
			"the operator has not given the controller of %s %s; check that the operator is running, and read its log", i, policy))
	}
}

// undo puts back each variable that still has the agent's value.
func (s *Snapshot) undo(result *action.Result, i *Instance) {
	memory, err := envKey.Read("ArgoCD", i)
	if err != nil {
		result.Report(appSetReady, record.Unreadable(err))
		return
	}
	if controller, found := i.abandoned(); found {
		after := controller.Copy()
		after.Main().Env = memory.restored(after.Main().Env)
		if !equality.Semantic.DeepEqual(controller.Main().Env, after.Main().Env) {
			// The record goes in the next round.
			s.write(result, i, true, action.Patch(controller.Object, after.Object, "take the ApplicationSet policy off %s", controller))
			return
		}
	}
	after := i.DeepCopy()
	envKey.Remove(after)
	if set := after.Spec.ApplicationSet; set != nil {
		set.Env = memory.restored(set.Env)
	}
	s.write(result, i, !equality.Semantic.DeepEqual(i.Spec, after.Spec), action.Patch(i.ArgoCD, after, "take the ApplicationSet policy off %s", i))
}

// restored returns env with each variable that still has the agent's value put back.
func (r envRecord) restored(env []corev1.EnvVar) []corev1.EnvVar {
	for _, variable := range r.Applied {
		if holds(env, []corev1.EnvVar{variable}) {
			env = replace(env, variable.Name, named(r.Before, variable.Name)...)
		}
	}
	return env
}

// write holds an action until the window opens, if it restarts a controller that is at work.
func (s *Snapshot) write(result *action.Result, i *Instance, restarts bool, act action.Action) {
	if !restarts {
		result.Do(appSetReady, act.AsBookkeeping())
	} else if s.mayRestart(result, i, act) {
		result.Do(appSetReady, act)
	}
}

// mayRestart reports whether an action that restarts the controller may be made now, and says so if not.
// It needs no window if the controller is down, or if the pod that the agent's last write brought has failed.
func (s *Snapshot) mayRestart(result *action.Result, i *Instance, act action.Action) bool {
	state := s.Window
	if controller, _ := i.component(applicationSetController); !controller.Serving || s.brokeController(result, i, controller) {
		state = state.PermitOnly()
	}
	if !state.Open {
		result.Report(appSetReady, action.NewFinding(action.Progressing, state.Reason(), "the restart to %s %s", act.What, state.Waiting()))
		result.Recheck(state.Opens)
	}
	return state.Open
}

func (s *Snapshot) brokeController(result *action.Result, i *Instance, controller workload.Workload) bool {
	memory, err := envKey.Read("ArgoCD", i)
	triage := workload.Triage{Now: s.Now, Patience: s.Patience, Recheck: result.Recheck}
	return err == nil && !memory.Since.IsZero() && triage.BrokenSince(controller, i.Pods, memory.Since.Time)
}

// defeatingFlags returns the arguments that set another value than the policy's. A flag beats a
// variable, and of two flags the last wins.
func defeatingFlags(args []string, want v1alpha1.ApplicationSetSpec) []string {
	var policy, override string
	for i, arg := range args {
		switch name, value, joined := strings.Cut(arg, "="); name {
		case policyFlag:
			if !joined && i+1 < len(args) {
				value = args[i+1]
				arg += " " + value
			}
			if policy = arg; value == string(want.Policy) {
				policy = ""
			}
		case overrideFlag:
			// A boolean flag never takes the next argument for its value.
			if !joined {
				value = "true"
			}
			override = arg
			if enabled, err := strconv.ParseBool(value); err == nil && enabled == want.EnablePolicyOverride {
				override = ""
			}
		}
	}
	return slices.DeleteFunc([]string{policy, override}, func(flag string) bool { return flag == "" })
}

// holds reports whether env has each of the variables, and no other of the same name.
func holds(env, variables []corev1.EnvVar) bool {
	return !slices.ContainsFunc(variables, func(v corev1.EnvVar) bool {
		return !equality.Semantic.DeepEqual(named(env, v.Name), []corev1.EnvVar{v})
	})
}

func named(env []corev1.EnvVar, name string) []corev1.EnvVar {
	return slices.DeleteFunc(slices.Clone(env), func(v corev1.EnvVar) bool { return v.Name != name })
}

// with returns env with each of the variables in it.
func with(env, variables []corev1.EnvVar) []corev1.EnvVar {
	for _, variable := range variables {
		env = replace(env, variable.Name, variable)
	}
	return env
}

// replace puts variables in the place of those with a name, or at the end. Order matters, since a
// value may refer to the variables before it.
func replace(env []corev1.EnvVar, name string, variables ...corev1.EnvVar) []corev1.EnvVar {
	hasName := func(v corev1.EnvVar) bool { return v.Name == name }
	at := slices.IndexFunc(env, hasName)
	if at < 0 {
		at = len(env)
	}
	return slices.Insert(slices.DeleteFunc(slices.Clone(env), hasName), at, variables...)
}
