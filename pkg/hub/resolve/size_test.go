package resolve_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

func configMapItem(name, text string) runtime.RawExtension {
	return runtime.RawExtension{Raw: fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q},"data":{"k":%q}}`, name, text)}
}

func withTexts(texts ...string) *v1alpha1.GitOpsPolicySpec {
	spec := &v1alpha1.GitOpsPolicySpec{}
	for i, text := range texts {
		spec.Objects.Items = append(spec.Objects.Items, configMapItem(fmt.Sprint("m", i), text))
	}
	return spec
}

func kib(n int) string { return strings.Repeat("x", n<<10) }

func TestOversizedPolicyIsRefusedWhenItIsRead(t *testing.T) {
	shrinking := withTexts("{{hub if false hub}}" + kib(600) + "{{hub end hub}}")
	_, err := resolver(shrinking).Resolve(devCluster(), nil)
	require.NoError(t, err, "without a rollout nothing records the spec as it is written")
	shrinking.Rollout = &v1alpha1.Rollout{}

	for want, spec := range map[string]*v1alpha1.GitOpsPolicySpec{
		"too large to deliver: a cluster would get 491 KiB, and the limit is 490 KiB":              withTexts(kib(490)),
		"too large to deliver: a cluster would get 601 KiB, and the limit is 490 KiB":              withTexts(strings.Repeat("<", 100<<10)),
		"too large to deliver: a cluster would get 501 KiB, and the limit is 490 KiB":              withTexts(kib(500), "{{hub 1 hub}}"),
		"too large for its rollout to record: it has 601 KiB as written, and the limit is 600 KiB": shrinking,
	} {
		err := resolver(spec).Err()
		require.Error(t, err, want)
		hold := resolve.HoldFor(v1alpha1.PolicyReference{}, err)
		assert.Equal(t, v1alpha1.ReasonInvalidSpec, hold.Reason)
		assert.Contains(t, hold.Message, want+"; make spec.objects.items smaller")
	}
}

func TestTemplateCanMakeOneClusterOversized(t *testing.T) {
	r := resolver(withTexts(kib(400), `{{hub fromConfigMap "" "cm" .ManagedClusterName hub}}`))
	require.NoError(t, r.Err())
	configMaps := values(map[string]string{"c1": kib(100), "c2": kib(80)})
	_, err := r.Resolve(numberedCluster(1), configMaps)
	assert.ErrorContains(t, err, "a cluster would get 501 KiB")
	assert.Equal(t, v1alpha1.ReasonInvalidSpec, resolve.HoldFor(v1alpha1.PolicyReference{}, err).Reason)
	_, err = r.Resolve(numberedCluster(2), configMaps)
	assert.NoError(t, err)
}

func TestLargestSpecLeavesRoomForARollout(t *testing.T) {
	size := func(spec *v1alpha1.GitOpsInstallSpec) int {
		encoded, err := json.Marshal(spec)
		require.NoError(t, err)
		return len(encoded)
	}
	empty, err := resolver(withTexts("")).Resolve(devCluster(), nil)
	require.NoError(t, err)
	empty.Revision = ""
	largest := strings.Repeat("x", 490<<10-size(empty))

	_, err = resolver(withTexts(largest+"x")).Resolve(devCluster(), nil)
	require.ErrorContains(t, err, "too large to deliver")
	spec, err := resolver(withTexts(largest)).Resolve(devCluster(), nil)
	require.NoError(t, err)

	spec.Policy = strings.Repeat("n", 63) + "/" + strings.Repeat("n", 253)
	spec.Operator.MaxVersion, spec.ExactMaxVersion = "1.21.10+0.1767139200.p", true
	spec.Permit = &v1alpha1.Permit{Revision: spec.Revision}
	for range 128 {
		spec.Permit.Versions = append(spec.Permit.Versions, "openshift-gitops-operator.v1.21.10-0.1767139200.p")
	}
	assert.LessOrEqual(t, size(spec), resolve.MaxInstallSize)
}
