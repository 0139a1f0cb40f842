package tolerant

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	workv1 "open-cluster-management.io/api/work/v1"
)

func TestOneUndecodableWorkSpoilsNoOther(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, workv1.Install(scheme))
	strict := serializer.NewCodecFactory(scheme).UniversalDeserializer()
	const (
		header   = `"apiVersion": "work.open-cluster-management.io/v1", "kind": "ManifestWork`
		goodSpec = `{"deleteOption": {"propagationPolicy": "Orphan"}}`
	)
	work := func(cluster, spec, status string) string {
		return fmt.Sprintf(`{%s", "metadata": {"namespace": %q}, "spec": %s, "status": %s}`, header, cluster, spec, status)
	}
	good := work("good", goodSpec, `{"conditions": [{"type": "Applied", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}`)

	for name, c := range map[string]struct{ spec, status string }{
		"a time":   {goodSpec, `{"conditions": [{"type": "Applied", "lastTransitionTime": "2026-01-01t00:00:00z"}]}`},
		"an int32": {goodSpec, `{"conditions": [{"type": "Applied"}], "resourceStatus": {"manifests": [{"resourceMeta": {"ordinal": 99999999999}}]}}`},
		"the spec": {`{"deleteOption": 1}`, `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			bad := work("bad", c.spec, c.status)
			_, err := runtime.Decode(strict, []byte(bad))
			require.Error(t, err)
			watched, err := runtime.Decode(Decoder(strict), []byte(bad))
			require.NoError(t, err)

			var list workv1.ManifestWorkList
			data := fmt.Appendf(nil, `{%sList", "metadata": {"resourceVersion": "7"}, "items": [%s, %s]}`, header, bad, good)
			require.NoError(t, runtime.DecodeInto(Decoder(strict), data, &list))
			require.Len(t, list.Items, 2)
			assert.Equal(t, "7", list.ResourceVersion)
			assert.Equal(t, watched, &list.Items[0])
			assert.Equal(t, "bad", list.Items[0].Namespace)
			assert.Zero(t, list.Items[0].Status)
			assert.Equal(t, c.spec == goodSpec, list.Items[0].Spec.DeleteOption != nil)
			assert.Len(t, list.Items[1].Status.Conditions, 1)
		})
	}

	_, err := runtime.Decode(Decoder(strict), []byte(good[:len(good)/2]))
	assert.Error(t, err, "half an answer is still an error")
}
