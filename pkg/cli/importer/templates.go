package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

var (
	action    = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	hubAction = regexp.MustCompile(`(?s)\{\{hub.*?hub\}\}`)

	// escape matches an action that only gives its own text, as a Policy needs around an ApplicationSet's {{name}}.
	escape = regexp.MustCompile(`\{\{ *(?:print |printf )?(?:"([^"\\%]*)"|` + "`([^`%]*)`" + `) *\}\}`)
	// helmAction matches the templates that only a chart has.
	helmAction = regexp.MustCompile(`\{\{(?:[^}]*[ ($-])?\.(?:Values|Release|Chart)\.|\{\{-? *include "`)

	// placeholder matches what people write for a value that is to be filled in.
	placeholder = regexp.MustCompile(`<[A-Za-z][\w ./:-]*>|\$\{[A-Za-z_][^{}\n]*\}|\$[A-Z][A-Z0-9_]+\b|__[A-Z][A-Z0-9_]*__|\bREPLACE_\w+|(?i:\b(?:change|replace|patch)[-_]?me\b)`)
	// notPlaceholder matches the look-alikes: a named group of a regular expression, and Argo CD's build variables.
	notPlaceholder = regexp.MustCompile(`\(\?P?<\w+>|<br ?/?>|\$\{?(?:ARGOCD|KUBE|PARAM)_\w*\}?`)
	// assignment matches where a script or a template sets a variable, and variableName the name in a use of one.
	assignment   = regexp.MustCompile(`\b(\w+)(?: *:)?=|\b(?:for|read(?: -r)?) (\w+)`)
	variableName = regexp.MustCompile(`^\$\{?(\w+)`)
	uses         = regexp.MustCompile(`\$\{[^{}]*\}`)
	commandPath  = regexp.MustCompile(`\.(?:command|args)\[\d+\]$`)

	errPlaceholder = errors.New("put the real value there")
	errHelm        = errors.New("an unrendered Helm template: " + input.HelmFirst)
)

// problem is a key or a value that cannot be kept.
type problem struct {
	path string
	err  error
}

func (p problem) String() string { return fmt.Sprintf("%s holds %v", p.path, p.err) }

func hasHubTemplate(text string) bool { return strings.Contains(text, "{{hub") }

// placeholderIn returns the first placeholder in a text, or "". Text with a closing tag is markup, and a variable that
// the text sets is its own.
func placeholderIn(text string) string {
	candidates := placeholder.FindAllString(notPlaceholder.ReplaceAllString(text, ""), -1)
	if len(candidates) == 0 {
		return ""
	}
	own, markup := map[string]bool{}, strings.Contains(text, "</")
	for _, match := range assignment.FindAllStringSubmatch(uses.ReplaceAllString(text, ""), -1) {
		own[match[1]+match[2]] = strings.ContainsAny(text, "\n; ")
	}
	for _, found := range candidates {
		if name := variableName.FindStringSubmatch(found); (found[0] != '<' || !markup) && (name == nil || !own[name[1]]) {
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
	if spec, _ := e.usable["spec"].(object); kindOf(e.object) == operatorPolicyKind {
		// The agent uses the OperatorGroup that it finds.
		unstructured.RemoveNestedField(spec, "operatorGroup", "name")
		unstructured.RemoveNestedField(spec, "operatorGroup", "namespace")
		if strings.Contains(textAt(spec, "versions"), "{{") {
			delete(spec, "versions")
			e.problems = append(e.problems, problem{"spec.versions", errors.New("a template for the whole list, and a GitOpsPolicy takes one for each entry")})
		}
	}
	e.usable, _ = rewriteText(e.usable, "", func(path, text string) any {
		kept, err := im.prepareText(e, path, text)
		if err != nil {
			e.problems = append(e.problems, problem{path, err})
			return nil
		}
		return kept
	}).(object)
	e.setNamespace()
}

// prepareText returns a key or a value as a GitOpsPolicy should have it, or says why it cannot.
func (im *importer) prepareText(e *entry, path, text string) (string, error) {
	isManaged := func(text string) bool {
		return !e.literal && strings.Contains(hubAction.ReplaceAllString(text, ""), "{{")
	}
	managed := isManaged(text)
	if managed && !e.policy.loose && !strings.HasPrefix(path, keyPrefix) && !isManaged(escape.ReplaceAllString(text, "")) {
		if plain := escape.ReplaceAllString(text, "$1$2"); !hasHubTemplate(plain) {
			text, managed = plain, false
		}
	}
	switch found := placeholderIn(text); {
	// Argo CD renders the Helm values inside an Application.
	case (managed || e.policy.loose) && !strings.Contains(path, ".helm.") && helmAction.MatchString(text):
		return "", errHelm
	case found != "" && (strings.Contains(strings.TrimSpace(text), "\n") || commandPath.MatchString(path)):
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
	if reads.label && !strings.Contains(text, "default") {
		e.remarks = append(e.remarks, e.policy.remark(Changed, "a hub template now fails for a cluster that lacks a label that it prints, and that cluster is held"))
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
