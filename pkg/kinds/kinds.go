// Package kinds is the list of kinds that a policy's objects may have. The hub's admin sets it, the manager refuses
// any other kind, and the agent is granted RBAC rights for these kinds only.
package kinds

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Default is the default list, in the form that [List.Set] reads.
const Default = "ConfigMap,Namespace,CatalogSource.operators.coreos.com,ClusterAutoscaler.autoscaling.openshift.io," +
	"ArgoCD.argoproj.io,AppProject.argoproj.io,Application.argoproj.io,ApplicationSet.argoproj.io"

var entry = regexp.MustCompile(`^([A-Z][A-Za-z0-9]*(?:\.[a-z0-9][-a-z0-9.]*)?)(?:=([a-z][a-z0-9]*))?$`)

// Kind is an allowed kind.
type Kind struct {
	schema.GroupKind
	// Resource is the plural name that RBAC rules use.
	Resource string
}

// List is the allowed kinds. It is a [flag.Value].
type List []Kind

// Defaults returns the default list.
func Defaults() List {
	var list List
	if err := list.Set(Default); err != nil {
		panic(err)
	}
	return list
}

// Set replaces the list with comma-separated entries of the form Kind[.group][=resource].
func (l *List) Set(value string) error {
	list := List{}
	for text := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' }) {
		match := entry.FindStringSubmatch(strings.TrimSpace(text))
		if match == nil {
			return fmt.Errorf("%q is not of the form Kind[.group][=resource], as ArgoCD.argoproj.io is", text)
		}
		groupKind := schema.ParseGroupKind(match[1])
		kind := Kind{groupKind, cmp.Or(match[2], plural(groupKind))}
		if kind.Group == "" && kind.Resource == "secrets" {
			return fmt.Errorf("%s cannot be allowed: objects are readable in the policy, the target and the ManifestWork", text)
		}
		if !list.Has(groupKind) {
			list = append(list, kind)
		}
	}
	*l = list
	return nil
}

// String returns the list in the form that Set reads.
func (l *List) String() string {
	entries := make([]string, len(*l))
	for i, kind := range *l {
		if entries[i] = kind.String(); kind.Resource != plural(kind.GroupKind) {
			entries[i] += "=" + kind.Resource
		}
	}
	return strings.Join(entries, ",")
}

// Has reports whether a kind is allowed.
func (l *List) Has(kind schema.GroupKind) bool {
	return slices.ContainsFunc(*l, func(k Kind) bool { return k.GroupKind == kind })
}

func plural(kind schema.GroupKind) string {
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return resource.Resource
}
