package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

func numberedCluster(i int) *clusterv1.ManagedCluster {
	return &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("c", i)}}
}

// withConfigMapItems adds ConfigMaps of about 4 KB each to a spec's objects.
func withConfigMapItems(spec *v1alpha1.GitOpsPolicySpec, count int) *v1alpha1.GitOpsPolicySpec {
	entries := make([]string, 200)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"key-%03d":"value%02d"`, i, i%100)
	}
	for i := range count {
		spec.Objects.Items = append(spec.Objects.Items, runtime.RawExtension{Raw: fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"m%d","namespace":"a"},"data":{%s}}`, i, strings.Join(entries, ","))})
	}
	return spec
}

// BenchmarkCostlyPolicies resolves one edit of a policy for all its clusters.
func BenchmarkCostlyPolicies(b *testing.B) {
	var table strings.Builder
	for i := 0; table.Len() < 158_000; i++ {
		fmt.Fprintf(&table, "c%d: stable\n", i)
	}
	many := make([]corev1.ConfigMap, 1000)
	for i := range many {
		many[i] = corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("m", i)}, Data: map[string]string{"k": "v"}}
	}
	for _, bench := range []struct {
		name       string
		spec       *v1alpha1.GitOpsPolicySpec
		configMaps templates.ConfigMaps
		clusters   int
		refused    bool
	}{
		{name: "trimAll", clusters: 1, refused: true,
			spec: withChannel(`a{{hub trimAll (print (repeat 100000 "é") "ü") (repeat 100000 "ü") hub}}`)},
		{name: "regexFindAll", clusters: 1, refused: true,
			spec: withChannel(`a{{hub regexFindAll "x*y|x" (repeat 20000 "x") -1 | len hub}}`)},
		{name: "fromYaml", clusters: 199, configMaps: values(map[string]string{"table": table.String()}),
			spec: withChannel(`{{hub index (fromConfigMap "" "cm" "table" | fromYaml) .ManagedClusterName hub}}`)},
		{name: "lookup", clusters: 1000, configMaps: templates.Listed(many),
			spec: withChannel(`a{{hub len (lookup "v1" "ConfigMap" "" "").items hub}}`)},
		{name: "objects", clusters: 100, spec: withConfigMapItems(withChannel("a"), 100)},
		{name: "objectsAndTemplate", clusters: 100, spec: withConfigMapItems(withChannel("{{hub .ManagedClusterName hub}}"), 100)},
	} {
		b.Run(fmt.Sprintf("%s/clusters=%d", bench.name, bench.clusters), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				r := resolver(bench.spec)
				for i := range bench.clusters {
					if _, err := r.Resolve(numberedCluster(i), bench.configMaps); bench.refused {
						require.ErrorIs(b, err, templates.ErrLimit)
					} else {
						require.NoError(b, err)
					}
				}
			}
		})
	}
}
