package objects

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

func object(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(document), obj))
	return obj
}

func managedBy(t *testing.T, manager, fields string) metav1.ManagedFieldsEntry {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(fields))
	require.NoError(t, err)
	return metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(string(raw))}
}

func TestCompare(t *testing.T) {
	const port = `'f:l': {'k:{"port":80,"protocol":"TCP"}': {'.': {}, 'f:port': {}}}`
	for name, test := range map[string]struct {
		want, have, ours, theirs string
		applied                  bool
		differ, blank            []string
	}{
		"defaults":                {want: "l: [{a: 1}]", have: "l: [{a: 1, b: 2}], c: 3"},
		"quantities":              {want: "limits: {cpu: 2000m, pods: 1}", have: "limits: {cpu: '2', pods: '1'}"},
		"text like a quantity":    {want: "v: '1.10'", have: "v: '1.1'", differ: []string{"spec.v"}},
		"false is not absent":     {want: "a: false, m: {}", differ: []string{"spec.a", "spec.m"}, blank: []string{"spec.a", "spec.m"}},
		"false is not true":       {want: "a: false", have: "a: true", differ: []string{"spec.a"}},
		"a duration written back": {want: "a: 3m, b: 3m", have: "a: 3m0s, b: 4m0s", differ: []string{"spec.b"}},
		"a size written back":     {want: "l: [{sizeLimit: 1024Mi}]", have: "l: [{sizeLimit: 1Gi}]"},
		"an entry written back": {
			want: "l: [{name: a, value: ''}]", have: "l: [{name: a, limits: {enabled: false}}]", theirs: "'f:l': {}", applied: true,
			differ: []string{"spec.l"}, blank: []string{"spec.l"},
		},
		"rewritten by a webhook": {want: "a: one", have: "a: two", ours: "'f:a': {}", applied: true},
		"changed in the item":    {want: "a: one", have: "a: two", ours: "'f:a': {}", differ: []string{"spec.a"}},
		"changed by another":     {want: "a: one", have: "a: two", theirs: "'f:a': {}", applied: true, differ: []string{"spec.a"}},
		"dropped":                {have: "a: 1, b: 2", ours: "'f:a': {}, 'f:b': {}", theirs: "'f:b': {}", differ: []string{"spec.a"}},
		"atomic list added to":   {want: "l: [a]", have: "l: [a, b]", theirs: "'f:l': {}", applied: true, differ: []string{"spec.l"}},
		"atomic entry added to":  {want: "l: [{a: 1}]", have: "l: [{a: 1, b: 2}]", theirs: "'f:l': {}", applied: true, differ: []string{"spec.l"}},
		"set added to":           {want: "l: [a]", have: "l: [b, a]", theirs: `'f:l': {'v:"b"': {}}`},
		"set taken from":         {want: "l: [a]", have: "l: [b]", theirs: `'f:l': {'v:"b"': {}}`, applied: true, differ: []string{"spec.l"}},
		"defaulted key":          {want: "l: [{port: 80}]", have: "l: [{port: 1}, {port: 80, protocol: TCP}]", ours: port},
		"entry changed":          {want: "l: [{port: 80, a: 1}]", have: "l: [{port: 80, protocol: TCP}]", ours: port, differ: []string{"spec.l.a"}},
	} {
		t.Run(name, func(t *testing.T) {
			manifest, live := object(t, "{kind: A, spec: {"+test.want+"}}"), object(t, "{kind: A, spec: {"+test.have+"}}")
			if test.applied {
				live.SetAnnotations(labels.Merge(live.GetAnnotations(), labels.Set{digestAnnotation: digest(manifest.Object)}))
			}
			live.SetManagedFields([]metav1.ManagedFieldsEntry{
				managedBy(t, Manager, "{'f:metadata': {'f:annotations': {'f:"+digestAnnotation+"': {}}}, 'f:spec': {"+test.ours+"}}"),
				managedBy(t, "another", "{'f:spec': {"+test.theirs+"}}"),
			})
			d := compare(manifest, live, API{Custom: true})
			assert.ElementsMatch(t, test.differ, d.fields)
			assert.ElementsMatch(t, test.blank, d.blank)
			assert.Equal(t, test.applied, d.applied)
		})
	}
}
