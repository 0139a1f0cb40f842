package importer

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/crdschema"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
)

// check makes the checks of the API server and of the manager on the spec so far, as far as they need no cluster.
func (c *conversion) check() error {
	rules := resolve.ObjectRules{Kinds: slices.Concat(kinds.Defaults(), c.kinds), PolicyOverride: true}
	return cmp.Or(resolve.NewResolver(&metav1.ObjectMeta{}, &c.spec, rules).Err(), checkAroundTemplates(&c.spec), crdschema.CheckPolicy(&c.spec))
}

// checkAroundTemplates validates the values that have no template. The manager does that only once it has a cluster.
func checkAroundTemplates(spec *v1alpha1.GitOpsPolicySpec) error {
	var decoded any
	if err := recode(spec, &decoded); err != nil {
		return err
	}
	decoded = rewriteText(decoded, "", func(path, text string) any {
		switch {
		case !hasHubTemplate(text):
			return text
		case path == "operator.startingCSV" || strings.HasPrefix(path, "operator.versions"):
			return nil
		default:
			// The stand-in is valid as a name or a label. Equal templates get equal ones, so repeated names are still found.
			return fmt.Sprintf("template-%08x", crc32.ChecksumIEEE([]byte(text)))
		}
	})
	var resolved v1alpha1.GitOpsInstallSpec
	if err := recode(decoded, &resolved); err != nil {
		return err
	}
	return validation.Spec(&resolved)
}
