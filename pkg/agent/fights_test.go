package agent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func setKey(value string) action.Action {
	return action.Patch(&corev1.ConfigMap{}, &corev1.ConfigMap{Data: map[string]string{"key": value}}, "set the key")
}

func TestAFightSlowsDownUntilThePolicyChanges(t *testing.T) {
	var f fights
	install, start := &v1alpha1.GitOpsInstall{}, time.Unix(0, 0).UTC()
	f.resetOnChange(install)
	var writes []time.Duration
	now := start
	for ; now.Sub(start) < 2*time.Hour; now = now.Add(time.Minute) {
		if act := setKey(now.Format(time.RFC3339)); f.backingOff(act, now) == nil {
			f.recordWrite(act, now)
			writes = append(writes, now.Sub(start)/time.Minute)
		}
	}
	assert.Equal(t, []time.Duration{0, 1, 2, 3, 4, 14, 34, 74}, writes)
	assert.Nil(t, f.backingOff(setKey("another value"), now))

	same := setKey(now.Format(time.RFC3339))
	require.NotNil(t, f.backingOff(same, now))
	install.Generation++
	f.resetOnChange(install)
	assert.Nil(t, f.backingOff(same, now))
}

func TestRareDriftIsNoFight(t *testing.T) {
	var f fights
	f.resetOnChange(&v1alpha1.GitOpsInstall{})
	for i := range 20 {
		now := time.Unix(0, 0).Add(time.Duration(i) * 11 * time.Minute)
		require.Nil(t, f.backingOff(setKey("a"), now))
		f.recordWrite(setKey("a"), now)
	}
}
