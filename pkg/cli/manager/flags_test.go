package manager

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestFlagsOf(t *testing.T) {
	flagsOf := func(args string) (Flags, error) {
		var deployment appsv1.Deployment
		deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "proxy"}, {Name: "manager", Args: strings.Fields(args)}}
		return FlagsOf(&deployment)
	}
	flags, err := flagsOf("--leader-elect -v 2 --namespace=ops --later=1 --agent-image=agent:2 -policy create-only --enable-policy-override --object-kinds=ConfigMap")
	require.NoError(t, err)
	assert.Equal(t, "ops", flags.Namespace)
	assert.Equal(t, v1alpha1.SyncPolicyCreateOnly, flags.Rules.Policy)
	assert.Equal(t, "agent:2", flags.AgentImage)
	assert.True(t, flags.Rules.PolicyOverride)
	assert.Equal(t, "ConfigMap", flags.Rules.Kinds.String())

	_, err = flagsOf("--policy=never")
	assert.ErrorContains(t, err, "must be sync")
}
