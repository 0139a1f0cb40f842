package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

var (
	token      = regexp.MustCompile(`__action(\d+)__`)
	tokensOnly = regexp.MustCompile(`(?m)^[ \t]*__action\d+__`)
)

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
	for _, repeat := range documents[0].Repeats {
		if repeat.Differs {
			return nil, repeat.Errorf("%s", repeat)
		}
	}
	restored := 0
	value := rewriteText(documents[0].Value, "", func(path, text string) any {
		if strings.HasPrefix(path, keyPrefix) {
			return text
		}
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
