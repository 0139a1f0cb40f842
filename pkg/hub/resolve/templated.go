package resolve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

// templated is a spec that has templates. Its items that have none are prepared once, and all clusters share them.
type templated struct {
	rules ObjectRules
	// document has null in place of each item that has no template.
	document *templates.Document
	// objects has each item that has no template, and the latest result of each that has.
	objects v1alpha1.Objects
	// printed has the JSON that each of those results was made from.
	printed [][]byte
}

// parseTemplated takes content whose items are canonical.
func parseTemplated(c content, rules ObjectRules) (*templated, error) {
	t := &templated{rules: rules, objects: c.Objects, printed: make([][]byte, len(c.Objects.Items))}
	c.Objects = v1alpha1.Objects{Items: make([]runtime.RawExtension, len(t.objects.Items))}
	for i, item := range t.objects.Items {
		if templates.Present(item.Raw) {
			c.Objects.Items[i], t.objects.Items[i] = item, runtime.RawExtension{}
		}
	}
	if err := checkResolvedSize(itemsSize(t.objects.Items)); err != nil {
		return nil, err
	}
	var decoded map[string]any
	err := convert(&c, &decoded)
	if err == nil {
		t.document, err = templates.Parse(decoded, field.NewPath("spec"), templateRule)
	}
	return t, err
}

func templateRule(path string) templates.Rule {
	// The GitOpsTarget's schema would refuse a longer value.
	const maxLength = 1024
	switch {
	case strings.HasPrefix(path, "spec.objects.items["):
		return templates.Rule{Typed: true}
	case strings.HasPrefix(path, "spec.clusterInfo.data."), strings.HasPrefix(path, "spec.operator.config."):
		return templates.Rule{}
	default:
		return templates.Rule{MaxLength: maxLength}
	}
}

// render returns the content for one cluster.
func (t *templated) render(in templates.Inputs) (*content, templates.Reads, error) {
	resolved, reads, err := t.document.Resolve(in)
	if err != nil {
		return nil, reads, err
	}
	objects, _ := resolved["objects"].(map[string]any)
	items, _ := objects["items"].([]any)
	for i, item := range items {
		if item == nil {
			continue
		}
		if err := t.setItem(i, item); err != nil {
			return nil, reads, err
		}
	}
	settings := maps.Clone(resolved)
	delete(settings, "objects")
	c := &content{}
	if err := convert(settings, c); err != nil {
		return nil, reads, err
	}
	c.Objects = v1alpha1.Objects{SyncPolicy: t.objects.SyncPolicy, Items: slices.Clone(t.objects.Items)}
	return c, reads, nil
}

// setItem records the result of an item's templates. It keeps the previous cluster's if that is the same.
func (t *templated) setItem(i int, resolved any) error {
	printed, err := json.Marshal(resolved)
	if err != nil {
		return fmt.Errorf("encoding spec.objects.items[%d]: %w", i, err)
	}
	if bytes.Equal(printed, t.printed[i]) {
		return nil
	}
	item, kind, err := canonicalItem(runtime.RawExtension{Raw: printed})
	if err == nil {
		err = t.rules.checkKind(kind)
	}
	if err != nil {
		return fmt.Errorf("spec.objects.items[%d]: %w", i, err)
	}
	t.objects.Items[i], t.printed[i] = item, printed
	return nil
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err == nil {
		err = utiljson.Unmarshal(encoded, to)
	}
	if err != nil {
		return fmt.Errorf("converting the spec: %w", err)
	}
	return nil
}
