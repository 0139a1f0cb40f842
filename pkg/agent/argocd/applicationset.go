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
	// PolicyEnv is the environment variable that sets the ApplicationSet controller's policy.
	PolicyEnv = "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY"
	// OverrideEnv lets an ApplicationSet choose its own policy. Argo CD's default for it depends on how the policy was
	// set, so the agent always writes both variables.
	OverrideEnv = "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_POLICY_OVERRIDE"
	// Record is the key of the annotation, and of the label, on an ArgoCD to which the agent has applied an
	// ApplicationSet policy.
	Record = v1alpha1.Group + "/applicationset-policy"

	envKey record.Labelled[envRecord] = Record

	policyFlag   = "--policy"
	overrideFlag = "--enable-policy-override"

	appSetReady = v1alpha1.ConditionApplicationSetReady
)

// envRecord is the content of the [Record] annotation.
type envRecord struct {
	// Applied are the variables that the agent wrote. Before are the variables of the same names that they replaced.
	Applied []corev1.EnvVar `json:"applied"`
	Before  []corev1.EnvVar `json:"before,omitempty"`
	// Since is when the agent last wrote the variables.
	Since metav1.Time `json:"since"`
}

// DecideApplicationSet applies the ApplicationSet policy to the instance that the spec names, and removes it from any
// instance that should no longer have it.
func DecideApplicationSet(s *Snapshot) action.Result {
	var result action.Result
	for _, former := range s.FormerInstances {
		s.undo(&result, former)
	}
	switch refusal := s.Addon.refuse("the ApplicationSet policy", instanceKind, s.Spec.InstanceNamespace(), s.Spec.InstanceName()); {
	case s.Spec.ApplicationSet.Policy == "":
		if s.Instance != nil && envKey.On(s.Instance) {
			s.undo(&result, s.Instance)
		}
	case refusal != nil:
		result.Report(appSetReady, *refusal)
	case s.Instance != nil:
		s.enforce(&result, s.Instance)
	case !s.OperatorReady || s.operatorCreatesInstance():
		result.Report(appSetReady, action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForArgoCD, "waiting for %s", s.instanceName()))
	default:
		result.Report(appSetReady, action.NewFinding(action.Failing, v1alpha1.ReasonArgoCDNotFound,
			"there is no %s to give the ApplicationSet policy; %s", s.instanceName(), s.notFoundAdvice()))
	}
	return result
}

func (s *Snapshot) enforce(result *action.Result, i *Instance) {
	stored, err := envKey.Read("ArgoCD", i)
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
	if controller, found := i.abandonedController(); found {
		s.enforceOnAbandoned(result, i, controller, stored, ours, policy)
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
	if hasEnv(env, ours) && (!envKey.On(i) || hasEnv(stored.Applied, ours)) {
		s.verifyController(result, i, ours, policy, stored.Since)
		return
	}
	after := s.withRecord(i, stored, env, ours)
	after.Spec.ApplicationSet.Env = withEnv(after.Spec.ApplicationSet.Env, ours)
	s.write(result, i, !hasEnv(env, ours), action.Patch(i.ArgoCD, after, "give %s %s", i, policy))
}

func (s *Snapshot) reportFlags(result *action.Result, args []string, where string) {
	if flags := overridingFlags(args, s.Spec.ApplicationSet); len(flags) > 0 {
		result.Report(appSetReady, action.NewFinding(action.Blocked, v1alpha1.ReasonOverriddenByFlag,
			"the command line overrides the ApplicationSet policy; remove %s from %s", strings.Join(flags, " and "), where))
	}
}

// withRecord returns a copy of the ArgoCD whose record says that the agent is writing ours into env.
func (s *Snapshot) withRecord(i *Instance, stored envRecord, env, ours []corev1.EnvVar) *foreign.ArgoCD {
	next := envRecord{Applied: ours, Before: stored.Before, Since: metav1.NewTime(s.Now)}
	if !envKey.On(i) {
		for _, variable := range ours {
			next.Before = append(next.Before, envNamed(env, variable.Name)...)
		}
	}
	after := i.DeepCopy()
	envKey.Write(after, next)
	return after
}

// verifyController reports in the result whether the operator has copied the variables to the controller's Deployment.
func (s *Snapshot) verifyController(result *action.Result, i *Instance, ours []corev1.EnvVar, policy string, since metav1.Time) {
	controller, found := i.component(applicationSetController)
	if since.IsZero() {
		since = i.CreationTimestamp
	}
	switch deadline := since.Add(s.Patience); {
	case found && slices.ContainsFunc(controller.Template.Spec.Containers, func(c corev1.Container) bool { return hasEnv(c.Env, ours) }):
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

// undo restores each variable that still has the value that the agent wrote, and removes the record.
func (s *Snapshot) undo(result *action.Result, i *Instance) {
	stored, err := envKey.Read("ArgoCD", i)
	if err != nil {
		result.Report(appSetReady, record.Unreadable(err))
		return
	}
	if controller, found := i.abandonedController(); found {
		after := controller.Copy()
		after.MainContainer().Env = stored.restored(after.MainContainer().Env)
		if !equality.Semantic.DeepEqual(controller.MainContainer().Env, after.MainContainer().Env) {
			// The record is removed in the next round, once the Deployment has been restored.
			s.write(result, i, true, action.Patch(controller.Object, after.Object, "take the ApplicationSet policy off %s", controller))
			return
		}
	}
	after := i.DeepCopy()
	envKey.Remove(after)
	if set := after.Spec.ApplicationSet; set != nil {
		set.Env = stored.restored(set.Env)
	}
	s.write(result, i, !equality.Semantic.DeepEqual(i.Spec, after.Spec), action.Patch(i.ArgoCD, after, "take the ApplicationSet policy off %s", i))
}

// restored returns env with the previous value of each variable that still has the agent's value.
func (r envRecord) restored(env []corev1.EnvVar) []corev1.EnvVar {
	for _, variable := range r.Applied {
		if hasEnv(env, []corev1.EnvVar{variable}) {
			env = replaceEnv(env, variable.Name, envNamed(r.Before, variable.Name)...)
		}
	}
	return env
}

// write adds an action to the result, unless it restarts the controller and that is not allowed now.
func (s *Snapshot) write(result *action.Result, i *Instance, restarts bool, act action.Action) {
	if !restarts {
		result.Do(appSetReady, act.AsBookkeeping())
	} else if s.mayRestart(result, i, act) {
		result.Do(appSetReady, act)
	}
}

// mayRestart reports whether an action that restarts the controller may be made now. If not, it adds the reason to the
// result. No maintenance window is needed if the controller is down, or if a pod that was created after the agent's
// last write has failed.
func (s *Snapshot) mayRestart(result *action.Result, i *Instance, act action.Action) bool {
	state := s.Window
	if controller, _ := i.component(applicationSetController); !controller.Serving || s.lastWriteBrokeController(result, i, controller) {
		state = state.PermitOnly()
	}
	if !state.Open {
		result.Report(appSetReady, action.NewFinding(action.Progressing, state.Reason(), "the restart to %s %s", act.What, state.Waiting()))
		result.Recheck(state.Opens)
	}
	return state.Open
}

func (s *Snapshot) lastWriteBrokeController(result *action.Result, i *Instance, controller workload.Workload) bool {
	stored, err := envKey.Read("ArgoCD", i)
	check := workload.FailureCheck{Now: s.Now, Patience: s.Patience, Recheck: result.Recheck}
	return err == nil && !stored.Since.IsZero() && check.BrokenSince(controller, i.Pods, stored.Since.Time)
}

// overridingFlags returns the controller's arguments that contradict the policy. A flag takes precedence over an
// environment variable, and a repeated flag takes its last value.
func overridingFlags(args []string, want v1alpha1.ApplicationSetSpec) []string {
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

// hasEnv reports whether env has each of the variables, and no other of the same name.
func hasEnv(env, variables []corev1.EnvVar) bool {
	return !slices.ContainsFunc(variables, func(v corev1.EnvVar) bool {
		return !equality.Semantic.DeepEqual(envNamed(env, v.Name), []corev1.EnvVar{v})
	})
}

func envNamed(env []corev1.EnvVar, name string) []corev1.EnvVar {
	return slices.DeleteFunc(slices.Clone(env), func(v corev1.EnvVar) bool { return v.Name != name })
}

// withEnv returns env with each of the variables set.
func withEnv(env, variables []corev1.EnvVar) []corev1.EnvVar {
	for _, variable := range variables {
		env = replaceEnv(env, variable.Name, variable)
	}
	return env
}

// replaceEnv puts variables at the position of those with the given name, or else at the end. Order matters, since a
// value may refer to the variables before it.
func replaceEnv(env []corev1.EnvVar, name string, variables ...corev1.EnvVar) []corev1.EnvVar {
	hasName := func(v corev1.EnvVar) bool { return v.Name == name }
	at := slices.IndexFunc(env, hasName)
	if at < 0 {
		at = len(env)
	}
	return slices.Insert(slices.DeleteFunc(slices.Clone(env), hasName), at, variables...)
}
