package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

func TestARepeatedKeyMustHaveOneValue(t *testing.T) {
	propose := func(value string) error {
		documents, err := yamlfile.Parse("f", []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nmetadata: "+value))
		require.NoError(t, err)
		_, err = NewProposal(documents, Namespace{Name: "fleet"})
		return err
	}
	assert.NoError(t, propose("{name: a}"))
	assert.ErrorContains(t, propose("{name: b}"), `f:4: the key "metadata" repeats that of line 3 with another value`)
}
