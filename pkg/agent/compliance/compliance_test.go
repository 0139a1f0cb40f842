package compliance

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hubnotice"
)

// healthy returns a Compliant cluster with one template.
func healthy(requirement api.Requirement) *Snapshot {
	s := &Snapshot{
		Now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), HasCRDs: true, Operator: pass.Operator{Namespace: "ops", Installed: "1.21.0", Ready: true},
		Install: &api.GitOpsInstall{Status: api.GitOpsInstallStatus{InstalledVersion: "1.21.0"}},
		Templates: []Template{{GitOpsCompliance: &api.GitOpsCompliance{
			ObjectMeta: metav1.ObjectMeta{Name: "gitops"}, Spec: api.GitOpsComplianceSpec{Require: requirement},
		}}},
	}
	s.reports(api.Compliant, api.ReasonCompliant)
	return s
}

func (s *Snapshot) reports(compliant api.Compliance, reason string) {
	s.Install.Status.Compliant = compliant
	s.Install.Status.Conditions = []metav1.Condition{
		{Type: api.ConditionReady, Reason: reason, Message: "the cause"}, {Type: api.ConditionOperatorReady, Reason: reason},
	}
}

func (s *Snapshot) hubSays(notice hubnotice.Notice) { s.Install.Annotations = notice.Annotations() }

// step decides, and stores the result.
func (s *Snapshot) step() api.GitOpsComplianceStatus {
	if changed, _ := Decide(s); len(changed) > 0 {
		s.Templates[0].GitOpsCompliance = changed[0].Template
	}
	return s.Templates[0].Status
}

func TestReady(t *testing.T) {
	hold := func(reason string) func(*Snapshot) {
		return func(s *Snapshot) { s.hubSays(hubnotice.Notice{Hold: api.Hold{Reason: reason, Message: "the fix"}}) }
	}
	for want, given := range map[string]func(*Snapshot){
		"Compliant; the cause":          func(*Snapshot) {},
		"Pending; Upgrading: the cause": func(s *Snapshot) { s.reports(api.Pending, api.ReasonUpgrading) },
		"NonCompliant; OperatorFailed: the cause": func(s *Snapshot) {
			hold(api.ReasonHeldByFreeze)(s)
			s.reports(api.NonCompliant, api.ReasonOperatorFailed)
		},
		"Pending; NoSpec":                         func(s *Snapshot) { s.Install = nil },
		"Pending; StaleReport":                    func(s *Snapshot) { s.Install.Generation++ },
		"Pending; WaitingForRollout: the fix":     hold(api.ReasonWaitingForRollout),
		"NonCompliant; TemplateFailed: .*the fix": hold(api.ReasonTemplateFailed),
		"NonCompliant; BelowMinVersion":           func(s *Snapshot) { s.hubSays(hubnotice.Notice{MinVersion: "1.21.1"}) },
		"NonCompliant; UnreadableRecord":          func(s *Snapshot) { s.Install.Annotations = map[string]string{hubnotice.Annotation: "{"} },
		"NonCompliant; ApplicationsBroken: .*argocd/shop": func(s *Snapshot) {
			s.hubSays(hubnotice.Notice{FailedCheck: true})
			s.Install.Spec.RemediationAction, s.Install.Spec.Applications = api.Enforce, &api.ApplicationCheck{}
			s.Install.Status.Applications = &api.ApplicationReport{Broken: 1, Names: []string{"argocd/shop"}}
		},
	} {
		s := healthy("")
		given(s)
		status := s.step()
		assert.Regexp(t, "^"+want, status.History[0].Message)
		assert.Regexp(t, "^"+string(status.Compliant)+";", want)
		changed, _ := Decide(s)
		assert.Empty(t, changed, want)
	}
}

func TestInstalledLastsUntilARemoval(t *testing.T) {
	s := healthy(api.RequireInstalled)
	s.Operator.Ready = false
	s.reports(api.Pending, api.ReasonInstalling)
	assert.Equal(t, api.Pending, s.step().Compliant, "a CSV that has not succeeded")
	s.reports(api.Compliant, api.ReasonUnmanaged)
	assert.Equal(t, api.NonCompliant, s.step().Compliant, "a policy that is met with no operator")
	s.Operator.Ready = true
	installed := s.step()
	require.Equal(t, api.Compliant, installed.Compliant)

	s.Operator = pass.Operator{}
	for name, mishap := range map[string]func(){
		"an upgrade": func() { s.reports(api.Pending, api.ReasonUpgrading) },
		"an outage":  func() { s.reports(api.NonCompliant, api.ReasonOperatorFailed) },
		"a hold":     func() { s.hubSays(hubnotice.Notice{Hold: api.Hold{Reason: api.ReasonPolicyNotFound}}) },
		"a new spec": func() { s.Install.Generation++ },
	} {
		mishap()
		assert.Equal(t, installed, s.step(), name)
	}
	assert.Nil(t, Stopping(s.Templates[0].GitOpsCompliance, s.Now))
	install := s.Install
	s.Install = nil
	assert.Equal(t, installed, s.step(), "no GitOpsInstall")

	s.Install = install
	install.Spec.Operator.ComplianceType = "mustnothave"
	s.reports(api.NonCompliant, api.ReasonRemovalBlocked)
	assert.Equal(t, installed, s.step())
	s.reports(api.Compliant, api.ReasonRemoved)
	assert.Equal(t, installed, s.step(), "a removal that keeps the CSV")
	install.Status.InstalledVersion = ""
	assert.Equal(t, api.NonCompliant, s.step().Compliant)

	s = healthy(api.RequireInstalled)
	s.step()
	s.HasCRDs = false
	assert.Equal(t, api.NonCompliant, s.step().Compliant)
}

func TestInstalledOutlastsItsTemplate(t *testing.T) {
	message := healthy(api.RequireInstalled).step().History[0].Message
	s := healthy(api.RequireInstalled)
	s.Operator.Ready = false
	s.reports(api.Pending, api.ReasonUpgrading)
	s.Templates[0].Policy = &Policy{Status: PolicyStatus{[]TemplateDetails{{
		Template: api.RelatedName{Name: "gitops"}, History: []PolicyEvent{{Message: "NonCompliant; template-error; Failed"}, {Message: message}},
	}}}}
	assert.Equal(t, api.Compliant, s.step().Compliant)
}

func TestHistoryIsBoundedAndOrdered(t *testing.T) {
	s := healthy(api.RequireReady)
	for i := range 15 {
		s.Now = s.Now.Add(-time.Second)
		s.reports(api.Pending, fmt.Sprint("Step", i))
		s.step()
	}
	s.reports(api.Compliant, api.ReasonCompliant)
	s.step()
	history := Stopping(s.Templates[0].GitOpsCompliance, s.Now).Template.Status.History
	require.Len(t, history, maxHistory)
	assert.Contains(t, history[0].Message, "Pending; AgentStopped")
	for i := range len(history) - 1 {
		assert.True(t, history[i+1].LastTimestamp.Before(&history[i].LastTimestamp))
	}
}

func TestEachNewMessageIsAnEventOnThePolicy(t *testing.T) {
	s := healthy(api.RequireReady)
	s.Templates[0].Namespace = "dev-1"
	s.Templates[0].OwnerReferences = []metav1.OwnerReference{{Kind: "Policy", Name: "apps.gitops", UID: "uid", Controller: new(true)}}
	changes, _ := Decide(s)
	event := changes[0].Event
	assert.Equal(t, fmt.Sprintf("apps.gitops.%x", s.Now.UnixNano()), event.Name)
	assert.Equal(t, corev1.ObjectReference{Kind: "Policy", Namespace: "dev-1", Name: "apps.gitops", UID: "uid"}, event.InvolvedObject)
	assert.Equal(t, []string{"policy: dev-1/gitops", "Compliant; the cause"}, []string{event.Reason, event.Message})

	twins, _ := Decide(&Snapshot{Templates: []Template{s.Templates[0], s.Templates[0]}})
	assert.NotEqual(t, twins[0].Event.Name, twins[1].Event.Name)

	s.step()
	s.Templates[0].Generation++
	changes, _ = Decide(s)
	assert.Nil(t, changes[0].Event)
}

func TestAMessageOfTheFrameworkIsAnswered(t *testing.T) {
	const frameworkError = "NonCompliant; template-error; Failed to get the object"
	start := func(definition string, messages ...string) *Snapshot {
		s := healthy(api.RequireReady)
		s.step()
		s.Now = s.Now.Add(time.Minute)
		details := TemplateDetails{Template: api.RelatedName{Name: "gitops"}}
		for _, message := range messages {
			details.History = append(details.History, PolicyEvent{metav1.NewTime(s.Now), message})
		}
		s.Templates[0].Policy = &Policy{
			Spec:   PolicySpec{[]PolicyTemplate{{runtime.RawExtension{Raw: []byte(`{"metadata": {"name": "gitops"}, "spec": ` + definition + `}`)}}}},
			Status: PolicyStatus{[]TemplateDetails{details}},
		}
		return s
	}
	wait := func(s *Snapshot) time.Duration {
		changed, recheck := Decide(s)
		require.Empty(t, changed)
		return max(recheck.Sub(s.Now), 0)
	}
	const same = `{"require": "Ready"}`
	s := start(same, frameworkError)
	s.Now = s.Now.Add(wait(s))
	assert.Len(t, s.step().History, 2)
	assert.Zero(t, wait(s), "the framework has yet to show the answer")

	assert.Zero(t, wait(start(same, "Compliant; the cause")))
	assert.Equal(t, 4*repeatDelay, wait(start(same, frameworkError, "Compliant; the cause", frameworkError)))
	assert.Zero(t, wait(start(`{"require": "Bogus"}`, frameworkError)), "the error is true")
	assert.Zero(t, wait(start(`{"require": "Ready", "typo": 1}`, frameworkError)), "the error is true")
}

func TestRelatedObjects(t *testing.T) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "ops", Name: name} }
	s := healthy(api.RequireReady)
	sub := &operatorsv1alpha1.Subscription{
		ObjectMeta: named("sub"), Spec: &operatorsv1alpha1.SubscriptionSpec{Package: api.DefaultPackage},
		Status: operatorsv1alpha1.SubscriptionStatus{InstalledCSV: "v1", InstallPlanRef: &corev1.ObjectReference{Name: "plan"}},
	}
	sub.SetGroupVersionKind(operatorsv1alpha1.SchemeGroupVersion.WithKind("Subscription"))
	s.Subscriptions = []*operatorsv1alpha1.Subscription{sub, {ObjectMeta: named("neighbour"), Spec: &operatorsv1alpha1.SubscriptionSpec{Package: "other"}}}
	s.Plans = []*operatorsv1alpha1.InstallPlan{{ObjectMeta: named("old")}, {
		ObjectMeta: named("plan"), Spec: operatorsv1alpha1.InstallPlanSpec{ClusterServiceVersionNames: []string{"v2"}},
		Status: operatorsv1alpha1.InstallPlanStatus{Phase: operatorsv1alpha1.InstallPlanPhaseRequiresApproval},
	}}
	s.CSVs = []*operatorsv1alpha1.ClusterServiceVersion{
		{ObjectMeta: named("v1"), Status: operatorsv1alpha1.ClusterServiceVersionStatus{Phase: operatorsv1alpha1.CSVPhaseSucceeded}}, {ObjectMeta: named("other")},
	}
	s.Pass.Report(api.ConditionOperatorUpToDate, action.NewFinding(action.Deferred, api.ReasonUpgradeHeld, "held"))
	s.Pass.Report(api.ConditionArgoCDReady, action.NewFinding(action.Failing, "Down", "a message that quotes hunter2"))
	s.Pass.Objects = []action.ObjectState{{
		Reference: api.RelatedReference{Kind: "ArgoCD", Metadata: api.RelatedName{Name: "openshift-gitops"}}, Outcome: action.Failing, Reason: "Down",
	}}
	s.Pass.Do(api.ConditionOperatorReady, action.Patch(sub, sub, "update (config)"))
	s.Pass.Do(api.ConditionOperatorReady, action.Patch(sub, sub, "take a note").AsBookkeeping())

	objects := s.step().RelatedObjects
	var got []string
	for _, o := range objects {
		got = append(got, fmt.Sprintf("%s %s %s %q", o.Object.Kind, o.Object.Metadata.Name, o.Compliant, o.Properties.Diff))
	}
	assert.Equal(t, []string{
		`Subscription sub NonCompliant "update (config)\n"`, `InstallPlan plan Compliant ""`,
		`ClusterServiceVersion v1 Compliant ""`, `ArgoCD openshift-gitops NonCompliant ""`,
	}, got)
	encoded, err := json.Marshal(objects)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), "hunter2")
}
