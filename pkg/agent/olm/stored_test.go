package olm

import (
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// These tests pin the annotations that are stored on clusters. Each literal must be read in full, and written back unchanged.

func subscriptionWith(key, value string) *operatorsv1alpha1.Subscription {
	return &operatorsv1alpha1.Subscription{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
}

func TestStoredNotes(t *testing.T) {
	const key = "gitops.open-cluster-management.io/notes"
	const stored = `{"channel":{"name":"olm/redhat/latest","entries":"e","source":"s","edition":2,"changed":"2026-01-02T03:04:05Z","outdated":["install-a"],"replaced":"r"},` +
		`"route":{"cause":"c","refused":["op.v3"],"detail":"d","blockedHop":"op.v2","confirmed":"op.v1"},` +
		`"planRetries":{"cause":"p","count":1,"last":"2026-01-02T03:04:05Z"},"resolutionRetries":{"cause":"r","count":2,"last":"2026-01-02T03:04:05Z"},` +
		`"unpackRetries":{"cause":"u","count":3,"last":"2026-01-02T03:04:05Z"},"probes":{"cause":"q","tried":["","op.v1"]}}`
	s := &decider{notes: readNotes(subscriptionWith(key, stored))}
	assert.Equal(t, "op.v2", s.notes.Route.BlockedHop)
	written := &operatorsv1alpha1.Subscription{}
	s.setNotes(written)
	assert.Equal(t, subscriptionWith(key, stored), written)

	assert.Zero(t, readNotes(nil))
	assert.Zero(t, readNotes(subscriptionWith(key, `{"route":{"cause":"c"},"probes":1}`)), "damaged notes are dropped whole")
}

func TestStoredConfigsAndOriginalSpec(t *testing.T) {
	const config = `{"nodeSelector":{"a":"b"},"resources":{"limits":{"memory":"1Gi"}},"env":[{"name":"A","value":"1"}]}`
	const applied, replaced = "gitops.open-cluster-management.io/applied-config", "gitops.open-cluster-management.io/replaced-config"
	written := &operatorsv1alpha1.Subscription{}
	writeConfig(written, appliedAnnotation, readConfig(subscriptionWith(applied, config), appliedAnnotation))
	writeConfig(written, replacedAnnotation, readConfig(subscriptionWith(replaced, config), replacedAnnotation))
	assert.Equal(t, metav1.ObjectMeta{Annotations: map[string]string{applied: config, replaced: config}}, written.ObjectMeta)
	writeConfig(written, appliedAnnotation, readConfig(subscriptionWith(applied, "{"), appliedAnnotation))
	assert.NotContains(t, written.Annotations, applied)

	const found = "gitops.open-cluster-management.io/found"
	const spec = `{"source":"redhat","sourceNamespace":"olm","name":"op","channel":"latest","installPlanApproval":"Automatic"}`
	s := &decider{sub: &operatorsv1alpha1.Subscription{Spec: originalSpec(subscriptionWith(found, spec))}}
	written = &operatorsv1alpha1.Subscription{}
	s.recordAdoption(written)
	assert.Equal(t, subscriptionWith(found, spec), written)
	assert.Nil(t, originalSpec(subscriptionWith(found, "{")))
}

func TestStoredInstallRecord(t *testing.T) {
	const key, copyKey = "gitops.open-cluster-management.io/operator", "gitops.open-cluster-management.io/subscriptions"
	const stored = `{"op":{"csv":"op.v1.1.0","version":"1.1.0","unconfirmed":true,"reinstall":"op.v1.2.0","unresolvable":"op.v1.3.0",` +
		`"firstInstall":"op.v1.0.0","discarded":true,"hops":["op.v1.1.0"],"subscription":{"name":"mine","labels":{"team":"a"},` +
		`"spec":{"source":"redhat","sourceNamespace":"olm","name":"op","config":{}},"withheld":["env/A"]},"handedBack":"2026-01-02T03:04:05Z"}}`
	const copies = `{"op":{"name":"mine","labels":{"team":"a"},"spec":{"source":"redhat","sourceNamespace":"olm","name":"op","config":{"env":[{"name":"A","value":"secret"}]}}}}`
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: "true"}, Annotations: map[string]string{key: stored}}}
	group := &operatorsv1.OperatorGroup{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{copyKey: copies}}}

	s, unreadable := newDecider(&v1alpha1.GitOpsInstallSpec{}, &Snapshot{Namespace: namespace, Groups: []*operatorsv1.OperatorGroup{group}})
	require.Nil(t, unreadable)
	assert.Equal(t, []corev1.EnvVar{{Name: "A", Value: "secret"}}, s.records["op"].Subscription.Spec.Config.Env)
	assert.Equal(t, namespace, withRecords(&corev1.Namespace{}, s.records, true))
	assert.Empty(t, withRecords(&corev1.Namespace{}, s.records, false).Labels)
	s.Groups = []*operatorsv1.OperatorGroup{{}}
	writes := s.writeCopies(s.records)
	require.Len(t, writes, 1)
	assert.Equal(t, group, writes[0].Object)

	for value, readable := range map[string]bool{"": true, "null": true, "{": false} {
		namespace.Annotations[key] = value
		s, unreadable = newDecider(&v1alpha1.GitOpsInstallSpec{}, &Snapshot{Namespace: namespace})
		assert.Equal(t, readable, unreadable == nil, value)
		assert.Equal(t, map[string]installRecord{}, s.records, value)
	}
}
