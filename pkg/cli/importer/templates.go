package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

var (
	action    = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	hubAction = regexp.MustCompile(`(?s)\{\{hub.*?hub\}\}`)

	// placeholder matches what people write for a value that is to be filled in.
	placeholder = regexp.MustCompile(`<[A-Za-z][\w .:-]*>|\$\{[A-Za-z_][\w.:-]*\}|^\$[A-Z][A-Z0-9_]+$|__[A-Z][A-Z0-9_]*__|(?i:\b(?:change|replace)[-_]?me\b)`)
	// notPlaceholder matches the look-alikes: a named group of a regular expression, and Argo CD's build variables.
	notPlaceholder = regexp.MustCompile(`\(\?P?<\w+>|<br>|\$\{?(?:ARGOCD|KUBE|PARAM)_\w*\}?`)

	errPlaceholder = errors.New("put the real value there")
)

func hasHubTemplate(text string) bool { return strings.Contains(text, "{{hub") }

// placeholderIn returns the first placeholder in a text, or "". Text with a closing tag is markup.
func placeholderIn(text string) string {
	for _, found := range placeholder.FindAllString(notPlaceholder.ReplaceAllString(text, ""), -1) {
		if found[0] != '<' || !strings.Contains(text, "</") {
			return found
		}
	}
	return ""
}

// prepare sets an entry's usable object, its problems, and the remarks that go with it.
func (im *importer) prepare(e *entry) {
	e.usable, _ = rewriteText(e.object, "", func(_, text string) any { return text }).(object)
	if dropped := dropControllerFields(e.usable); len(dropped) > 0 {
		e.remarks = append(e.remarks, e.remark(Detail, "left out, since each cluster sets them: %s", strings.Join(dropped, ", ")))
	}
	delete(e.usable, "status")
	e.usable, _ = rewriteText(e.usable, "", func(path, text string) any {
		kept, err := im.prepareText(e, path, text)
		if err != nil {
			e.problems = append(e.problems, fmt.Errorf("%s holds %w", path, err))
			return nil
		}
		return kept
	}).(object)
	e.setNamespace()
}

// prepareText returns a key or a value as a GitOpsPolicy should have it, or says why it cannot.
func (im *importer) prepareText(e *entry, path, text string) (string, error) {
	managed := !e.literal && strings.Contains(hubAction.ReplaceAllString(text, ""), "{{")
	switch found := placeholderIn(text); {
	case found != "" && strings.Contains(strings.TrimSpace(text), "\n"):
		// In a script or a configuration file it may well be meant as it stands.
		e.remarks = append(e.remarks, e.remark(Informs, "%s holds %s, which may be a placeholder", path, found))
	case found != "":
		return "", fmt.Errorf("the placeholder %s: %w", found, errPlaceholder)
	}
	switch {
	case e.literal && hasHubTemplate(text):
		return "", errors.New("a hub template that the Policy disables, and a GitOpsPolicy would resolve")
	case strings.HasPrefix(path, keyPrefix) && managed:
		return "", fmt.Errorf("a managed-cluster template, %q, and a GitOpsPolicy has templates only within values", text)
	case strings.HasPrefix(path, keyPrefix) && hasHubTemplate(text):
		return "", fmt.Errorf("a hub template, %q, and a GitOpsPolicy has templates only within values", text)
	case managed:
		var ok bool
		if text, ok = moveToHub(text); !ok || e.policy.loose && !strings.Contains(text, "ClusterClaim") {
			return "", errors.New("a managed-cluster {{ }} template that reads more than the cluster's claims, and only hub templates are resolved")
		}
		if strings.Contains(text, "ClusterClaim") {
			e.remarks = append(e.remarks, e.remark(Changed, "claims are now read on the hub, from the ManagedCluster, which has only those that the cluster reports"))
		}
	case !hasHubTemplate(text):
		return text, nil
	}
	reads, err := inspect(text, e.policy.key.Namespace)
	if err != nil {
		return "", fmt.Errorf("a hub template that is refused: %w", err)
	}
	if reads.unknown != "" {
		e.remarks = append(e.remarks, e.remark(Informs, "the template in %s reads %s, and may give another result or fail", path, reads.unknown))
	}
	for _, name := range reads.configMaps {
		key := types.NamespacedName{Namespace: e.policy.key.Namespace, Name: name}
		im.hubConfigMaps.Insert(key)
		what := fmt.Sprintf("the ConfigMap %q", name)
		if name == "" {
			what = "each ConfigMap that it reads"
		}
		e.remarks = append(e.remarks, e.policy.remark(Action, "it has a hub template, so %s must stay on the hub in namespace %s", what, key.Namespace))
	}
	return text, nil
}
