package importer

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

var (
	action      = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	hubAction   = regexp.MustCompile(`(?s)\{\{hub.*?hub\}\}`)
	helmAction  = regexp.MustCompile(`\{\{(?:[^}]*[ (hmB])?\.(?:Values|Release|Chart)\.|\{\{-? *include "`)
	placeholder = regexp.MustCompile(`^(?:<[A-Za-z][\w .-]*>|\$\{[A-Z][A-Z0-9_]*\})$`)
	token       = regexp.MustCompile(`__action(\d+)__`)
	tokensOnly  = regexp.MustCompile(`(?m)^[ \t]*__action\d+__`)
)

func hasHubTemplate(text string) bool { return strings.Contains(text, "{{hub") }

// helmTemplateIn returns the path of a value that contains a Helm template, if there is one.
func helmTemplateIn(value any) (found string) {
	rewriteText(value, "", func(path, text string) any {
		// Argo CD renders the Helm values inside an Application.
		if helmAction.MatchString(text) && !strings.Contains(path, ".helm.") {
			found = cmp.Or(found, path, "it")
		}
		return nil
	})
	return found
}

// unusable says why a value of an entry would not mean the same in a GitOpsPolicy, or returns nil.
func (e *entry) unusable(text string) error {
	switch {
	case placeholder.MatchString(text):
		return fmt.Errorf("the placeholder %s: put the real value there", text)
	case e.literal && hasHubTemplate(text):
		return errors.New("a hub template that the Policy disables, and a GitOpsPolicy would resolve")
	case !e.literal && strings.Contains(hubAction.ReplaceAllString(text, ""), "{{"):
		return errors.New("a managed-cluster {{ }} template, and only {{hub hub}} templates are resolved")
	case hasHubTemplate(text):
		_, err := templates.Parse(object{"value": text}, field.NewPath("spec"), func(string) templates.Rule { return templates.Rule{Typed: true} })
		if refused, ok := errors.AsType[*templates.Error](err); ok {
			return fmt.Errorf("a hub template that is refused: %w", refused.Err)
		}
		return err
	}
	return nil
}

// usable returns an entry's object without its unusable values, and describes each of those.
func (e *entry) usable() (kept object, problems []string) {
	kept, _ = rewriteText(e.object, "", func(path, text string) any {
		if err := e.unusable(text); err != nil {
			problems = append(problems, fmt.Sprintf("%s holds %v", path, err))
			return nil
		}
		return text
	}).(object)
	return kept, problems
}

// parseRaw reads object-templates-raw, which is YAML only once its templates have run. Templates inside a
// value are masked while it is parsed. Any other template generates structure, and is refused.
func parseRaw(raw string) (any, error) {
	var actions []string
	masked := action.ReplaceAllStringFunc(raw, func(text string) string {
		actions = append(actions, text)
		return fmt.Sprintf("__action%d__", len(actions)-1)
	})
	if tokensOnly.MatchString(masked) || token.MatchString(raw) {
		return nil, errors.New("its templates generate keys or whole lines, as range and if do, and a GitOpsPolicy has templates only within values")
	}
	documents, err := yamlfile.Parse("object-templates-raw", []byte(masked))
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, errors.New("it holds several documents, not one list")
	}
	restored := 0
	value := rewriteText(documents[0].Value, "", func(_, text string) any {
		return token.ReplaceAllStringFunc(text, func(name string) string {
			i, err := strconv.Atoi(token.FindStringSubmatch(name)[1])
			if err != nil || i >= len(actions) {
				return name
			}
			restored++
			return actions[i]
		})
	})
	if restored < len(actions) {
		return nil, errors.New("it has a template in a key or a comment, and a GitOpsPolicy has templates only within values")
	}
	return value, nil
}

// standIn returns a word that is valid as a name or a label, to check in place of a template.
func standIn(template string) string {
	return fmt.Sprintf("template-%08x", crc32.ChecksumIEEE([]byte(template)))
}
