package argocd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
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
func PlanApplicationSet(s *Snapshot) plan.Result {
	var result plan.Result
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
		result.Report(appSetReady, plan.Found(plan.Progressing, v1alpha1.ReasonWaitingForArgoCD, "waiting for %s", s.name()))
	default:
		result.Report(appSetReady, plan.Found(plan.Failing, v1alpha1.ReasonArgoCDNotFound,
			"there is no %s to give the ApplicationSet policy; create it, or correct argoCD.name and argoCD.namespace", s.name()))
	}
	return result
}

func (s *Snapshot) enforce(result *plan.Result, i *Instance) {
	memory, err := envKey.Read("ArgoCD", i)
	if err != nil {
		result.Report(appSetReady, record.Unreadable(err))
		return
	}
	if !i.Spec.ApplicationSet.Runs() {
		// Writing the variables could start a controller that nobody asked for.
		result.Report(appSetReady, plan.Found(plan.Held, v1alpha1.ReasonApplicationSetDisabled,
			"%s runs no ApplicationSet controller; the policy is applied once its spec.applicationSet enables one", i))
		return
	}
	want := s.Spec.ApplicationSet
	if flags := defeatingFlags(i.Spec.ApplicationSet.ExtraCommandArgs, want); len(flags) > 0 {
		result.Report(appSetReady, plan.Found(plan.Blocked, v1alpha1.ReasonOverriddenByFlag,
			"the command line overrides the ApplicationSet policy; remove %s from spec.applicationSet.extraCommandArgs of %s",
			strings.Join(flags, " and "), i))
	}

	ours := []corev1.EnvVar{
		{Name: PolicyEnv, Value: string(want.Policy)},
		{Name: OverrideEnv, Value: strconv.FormatBool(want.EnablePolicyOverride)},
	}
	policy := fmt.Sprintf("the ApplicationSet policy %s with enablePolicyOverride %t", want.Policy, want.EnablePolicyOverride)
	env := i.Spec.ApplicationSet.Env
	if holds(env, ours) && (!envKey.On(i) || holds(memory.Applied, ours)) {
		s.verify(result, i, ours, policy, memory.Since)
		return
	}
	next := envRecord{Applied: ours, Before: memory.Before, Since: metav1.NewTime(s.Now)}
	after := i.DeepCopy()
	for _, variable := range ours {
		if !envKey.On(i) {
			next.Before = append(next.Before, named(env, variable.Name)...)
		}
		after.Spec.ApplicationSet.Env = replace(after.Spec.ApplicationSet.Env, variable.Name, variable)
	}
	envKey.Write(after, next)
	s.write(result, i, plan.Patch(i.ArgoCD, after, "give %s %s", i, policy), !holds(env, ours))
}

// verify reports whether the operator has passed the variables on to the controller.
func (s *Snapshot) verify(result *plan.Result, i *Instance, ours []corev1.EnvVar, policy string, since metav1.Time) {
	controller, found := i.component(applicationSetController)
	if since.IsZero() {
		since = i.CreationTimestamp
	}
	switch deadline := since.Add(s.Patience); {
	case found && slices.ContainsFunc(controller.Template.Spec.Containers, func(c corev1.Container) bool { return holds(c.Env, ours) }):
		result.Report(appSetReady, plan.Found(plan.Met, v1alpha1.ReasonPolicyApplied, "%s has %s", i, policy))
	case s.Now.Before(deadline):
		result.Report(appSetReady, plan.Found(plan.Progressing, v1alpha1.ReasonPolicyNotApplied,
			"waiting for the operator to give the controller of %s %s", i, policy))
		result.Recheck(deadline)
	default:
		result.Report(appSetReady, plan.Found(plan.Failing, v1alpha1.ReasonPolicyNotApplied,
			"the operator has not given the controller of %s %s; check that the operator is running, and read its log", i, policy))
	}
}

// undo puts back each variable that still has the agent's value.
func (s *Snapshot) undo(result *plan.Result, i *Instance) {
	memory, err := envKey.Read("ArgoCD", i)
	if err != nil {
		result.Report(appSetReady, record.Unreadable(err))
		return
	}
	after := i.DeepCopy()
	envKey.Remove(after)
	if set := after.Spec.ApplicationSet; set != nil {
		for _, variable := range memory.Applied {
			if holds(set.Env, []corev1.EnvVar{variable}) {
				set.Env = replace(set.Env, variable.Name, named(memory.Before, variable.Name)...)
			}
		}
	}
	s.write(result, i, plan.Patch(i.ArgoCD, after, "take the ApplicationSet policy off %s", i), !equality.Semantic.DeepEqual(i.Spec, after.Spec))
}

// write holds an action until the window opens, if it restarts a controller that is at work.
func (s *Snapshot) write(result *plan.Result, i *Instance, action plan.Action, restarts bool) {
	controller, _ := i.component(applicationSetController)
	switch {
	case !restarts:
		result.Do(appSetReady, action.AsBookkeeping())
	case controller.Serving && !s.Window.Open:
		result.Report(appSetReady, plan.Found(plan.Progressing, v1alpha1.ReasonWaitingForWindow,
			"the restart to %s %s", action.What, s.Window.Waiting()))
		result.Recheck(s.Window.Opens)
	default:
		result.Do(appSetReady, action)
	}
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
