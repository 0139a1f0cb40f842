package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

// probeCluster is the name of the made-up cluster on which the manager's own code is asked what it would read.
const probeCluster = "a-cluster"

// reads is what a hub template reads.
type reads struct {
	namespace string
	// configMaps are the names of those that it reads. An empty name is one that it computes.
	configMaps []string
	// unknown describes something that it reads, and that cannot be checked without running it.
	unknown string
	// context is set if it reads anything but the cluster's claims.
	context bool
	err     error
}

// inspect finds what a hub template reads, in every branch. It fails if the manager would refuse the template or one of those reads.
func inspect(text, namespace string) (*reads, error) {
	r := &reads{namespace: namespace}
	if _, err := parseHubTemplate(text); err != nil {
		return nil, err
	}
	tree := parse.New("value")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "{{hub", "hub}}", map[string]*parse.Tree{}); err != nil {
		return nil, err
	}
	r.walk(tree.Root, true)
	return r, r.err
}

func parseHubTemplate(text string) (*templates.Document, error) {
	document, err := templates.Parse(object{"value": text}, field.NewPath("spec"), func(string) templates.Rule { return templates.Rule{Typed: true} })
	return document, causeOf(err)
}

func causeOf(err error) error {
	if refused, ok := errors.AsType[*templates.Error](err); ok {
		return refused.Err
	}
	return err
}

// walk visits a node. rooted is false where "." has been set to something else.
func (r *reads) walk(node parse.Node, rooted bool) {
	branch := func(b *parse.BranchNode, rootedInside bool) {
		r.walk(b.Pipe, rooted)
		r.walk(b.List, rootedInside)
		if b.ElseList != nil {
			r.walk(b.ElseList, rooted)
		}
	}
	switch node := node.(type) {
	case *parse.ListNode:
		for _, child := range node.Nodes {
			r.walk(child, rooted)
		}
	case *parse.ActionNode:
		r.walk(node.Pipe, rooted)
	case *parse.IfNode:
		branch(&node.BranchNode, rooted)
	case *parse.WithNode:
		branch(&node.BranchNode, false)
	case *parse.RangeNode:
		branch(&node.BranchNode, false)
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			r.call(command.Args)
			for _, argument := range command.Args {
				r.walk(argument, rooted)
			}
		}
	case *parse.ChainNode:
		r.walk(node.Node, rooted)
	case *parse.DotNode:
		r.context = r.context || rooted
	case *parse.VariableNode:
		if node.Ident[0] == "$" {
			r.field(node.Ident[1:])
		}
	case *parse.FieldNode:
		if rooted {
			r.field(node.Ident)
		}
	}
}

func (r *reads) field(path []string) {
	if r.context = true; len(path) == 0 {
		return
	}
	// The GitOpsPolicy has neither the labels nor the annotations of the Policy, and may not have its name.
	if path[0] == "PolicyMetadata" && !slices.Equal(path[1:], []string{"namespace"}) {
		r.unknown = "the Policy's own metadata"
	}
	r.probe("." + path[0])
}

// call checks a call of a function that reads the hub.
func (r *reads) call(words []parse.Node) {
	argument := func(i int) (value string, known bool) {
		if i >= len(words) {
			return "", false
		}
		if constant, ok := words[i].(*parse.StringNode); ok {
			return constant.Text, true
		}
		value, known = map[string]string{".ManagedClusterName": probeCluster, ".PolicyMetadata.namespace": r.namespace}[strings.TrimPrefix(words[i].String(), "$")]
		return value, known
	}
	apiVersion, kind, kindKnown, first := "v1", "ConfigMap", true, 1
	switch words[0].String() {
	case "lookup":
		var versionKnown bool
		apiVersion, versionKnown = argument(1)
		kind, kindKnown = argument(2)
		kindKnown, first = kindKnown && versionKnown, 3
	case "fromConfigMap", "copyConfigMapData":
	default:
		return
	}
	r.context = true
	namespace, namespaceKnown := argument(first)
	name, nameKnown := argument(first + 1)
	if !kindKnown || !namespaceKnown || !nameKnown && kind == "ManagedCluster" {
		r.unknown = "an object whose kind or place it computes"
	}
	if kind == "ConfigMap" {
		r.configMaps = append(r.configMaps, strings.TrimPrefix(name, probeCluster))
	}
	if !nameKnown {
		name = probeCluster
	}
	if kindKnown {
		r.probe(fmt.Sprintf("lookup %s %s %s %s", strconv.Quote(apiVersion), strconv.Quote(kind), strconv.Quote(namespace), strconv.Quote(name)))
	}
}

// probe has the manager's own code evaluate one expression, for a cluster that has nothing.
func (r *reads) probe(expression string) {
	document, err := parseHubTemplate("{{hub if " + expression + " hub}}{{hub end hub}}")
	if err == nil {
		_, _, err = document.Resolve(templates.Inputs{
			Policy:     &metav1.ObjectMeta{Namespace: r.namespace},
			Cluster:    &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: probeCluster}},
			ConfigMaps: templates.Listed([]corev1.ConfigMap{}),
		})
	}
	r.err = cmp.Or(r.err, causeOf(err))
}

// moveToHub turns a value's managed-cluster templates into hub templates. That gives the same result only if they read
// nothing but the cluster's claims, and have no hub template inside them.
func moveToHub(text string) (moved string, ok bool) {
	var managedOnly strings.Builder
	ok = true
	moved = action.ReplaceAllStringFunc(text, func(found string) string {
		if hasHubTemplate(found) {
			ok = ok && strings.HasPrefix(found, "{{hub") && strings.HasSuffix(found, "hub}}")
			return found
		}
		inner, left, right := found[2:len(found)-2], " ", " "
		if trimmed, cut := strings.CutPrefix(inner, "- "); cut {
			inner, left = trimmed, "- "
		}
		if trimmed, cut := strings.CutSuffix(inner, " -"); cut {
			inner, right = trimmed, " -"
		}
		found = "{{hub" + left + strings.TrimSpace(inner) + right + "hub}}"
		managedOnly.WriteString(found)
		return found
	})
	read, err := inspect(managedOnly.String(), "")
	return moved, ok && err == nil && !read.context && !strings.Contains(hubAction.ReplaceAllString(moved, ""), "{{")
}
