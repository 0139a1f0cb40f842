package resolve_test

import (
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

func parseFlags(args string) (resolve.ObjectRules, error) {
	var flags flag.FlagSet
	flags.SetOutput(io.Discard)
	rules := resolve.ObjectFlags(&flags)
	err := flags.Parse(strings.Fields(args))
	return rules(), err
}

func TestPolicyOverride(t *testing.T) {
	for args, want := range map[string]bool{
		"":                               true,
		"--policy=sync":                  false,
		"--enable-policy-override=false": false,
		"--enable-policy-override --policy=create-only": true,
	} {
		rules, err := parseFlags(args)
		require.NoError(t, err)
		assert.Equal(t, want, rules.PolicyOverride, args)
	}
}

func TestUnknownPolicy(t *testing.T) {
	_, err := parseFlags("--policy=never")
	assert.ErrorContains(t, err, "must be sync")
}
