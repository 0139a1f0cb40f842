package resolve

import (
	"errors"
	"flag"
	"strconv"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// ObjectFlags registers the manager's flags about extra objects. Call the result once they are parsed, since
// the default of one depends on another.
func ObjectFlags(flags *flag.FlagSet) func() ObjectRules {
	rules := DefaultObjectRules()
	var override *bool
	flags.Var(&rules.Kinds, "object-kinds", "The kinds that a policy's objects may have, as a comma-separated `list` of Kind[.group][=resource].")
	flags.Func("policy", "The sync `policy` of all objects: sync (the default), create-only, create-update or create-delete.", func(value string) error {
		switch rules.Policy = v1alpha1.SyncPolicy(value); rules.Policy {
		case v1alpha1.SyncPolicySync, v1alpha1.SyncPolicyCreateOnly, v1alpha1.SyncPolicyCreateUpdate, v1alpha1.SyncPolicyCreateDelete:
			return nil
		default:
			return errors.New("must be sync, create-only, create-update or create-delete")
		}
	})
	flags.BoolFunc("enable-policy-override", "Let a GitOpsPolicy choose its own sync policy. On by default, unless --policy is given.", func(value string) error {
		enabled, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("must be true or false")
		}
		override = &enabled
		return nil
	})
	return func() ObjectRules {
		rules.PolicyOverride = rules.Policy == ""
		if override != nil {
			rules.PolicyOverride = *override
		}
		return rules
	}
}
