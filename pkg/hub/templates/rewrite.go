package templates

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/sets"
)

// leniency says what a missing value means at some place in a template.
type leniency int

const (
	// required values are printed or computed with, so a missing one is an error.
	required leniency = iota
	// tested values are compared or kept in a variable. A missing one is empty, but cannot be converted.
	tested
	// defaulted values have a fallback. A missing one is empty, and converts to zero.
	defaulted
)

var leniencyOf = map[string]leniency{
	"default": defaulted, "coalesce": defaulted,
	"empty": tested, "or": tested, "and": tested, "not": tested, "eq": tested, "ne": tested, "all": tested, "any": tested,
}

// rewriter turns templates into source that prints nothing. The source passes all output, every value
// and every turn of a loop to functions of a [run], whose names start with an underscore.
type rewriter struct {
	strings.Builder
	// functions has the names that the source calls.
	functions sets.Set[string]
	// depth is the number of open parentheses.
	depth int
	err   error
}

func newRewriter() *rewriter {
	return &rewriter{functions: sets.New("_begin", "_print", "_printTyped", "_meter", "_require", "_label")}
}

// value appends the template of one value.
func (w *rewriter) value(text string) error {
	const name = "template"
	tree, trees := parse.New(name), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, startDelim, stopDelim, trees); err != nil {
		return fmt.Errorf("the template cannot be parsed: line %s", strings.TrimPrefix(err.Error(), "template: "+name+":"))
	}
	if len(trees) > 1 || trees[name] != tree {
		return errNamedTemplate
	}
	// The if block limits the scope of the template's variables to this value.
	w.action("if _begin")
	w.list(tree.Root)
	w.action("end")
	return w.err
}

var errNamedTemplate = errors.New("define, block and template are not available, since they allow recursion")

func (w *rewriter) action(text string) { w.WriteString("{{" + text + "}}") }

func (w *rewriter) refuse(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *rewriter) list(list *parse.ListNode) {
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			w.action("_print " + strconv.Quote(string(node.Text)))
		case *parse.ActionNode:
			if len(node.Pipe.Decl) > 0 {
				w.action(w.pipe(node.Pipe, tested))
			} else if conversion := conversionOf(node.Pipe); conversion != "" {
				w.action(w.pipe(node.Pipe, required) + " | _printTyped " + strconv.Quote(conversion))
			} else {
				w.action(w.pipe(node.Pipe, required) + " | _print")
			}
		case *parse.IfNode:
			w.branch("if", &node.BranchNode)
		case *parse.WithNode:
			w.branch("with", &node.BranchNode)
		case *parse.RangeNode:
			w.branch("range", &node.BranchNode)
		case *parse.BreakNode:
			w.action("break")
		case *parse.ContinueNode:
			w.action("continue")
		default:
			w.refuse(errNamedTemplate)
		}
	}
}

func (w *rewriter) branch(keyword string, node *parse.BranchNode) {
	w.action(keyword + " " + w.pipe(node.Pipe, tested))
	// Even an empty body takes a step.
	w.action(`_print ""`)
	w.list(node.List)
	if node.ElseList != nil {
		w.action("else")
		w.list(node.ElseList)
	}
	w.action("end")
}

func (w *rewriter) pipe(pipe *parse.PipeNode, mode leniency) string {
	w.depth++
	defer func() { w.depth-- }()
	if w.depth > MaxDepth {
		w.refuse(fmt.Errorf("%w: parentheses nested more than %d deep", ErrLimit, MaxDepth))
	}
	if w.err != nil {
		return ""
	}
	commands := make([]string, len(pipe.Cmds))
	for i, command := range slices.Backward(pipe.Cmds) {
		inner := max(mode, leniencyOf[functionOf(command)])
		commands[i] = w.command(command, mode, inner) + " | " + w.check(command, mode)
		mode = inner
	}
	text := strings.Join(commands, " | ")
	if len(pipe.Decl) == 0 {
		return text
	}
	variables := make([]string, len(pipe.Decl))
	for i, variable := range pipe.Decl {
		variables[i] = variable.String()
	}
	if pipe.IsAssign {
		return strings.Join(variables, ", ") + " = " + text
	}
	return strings.Join(variables, ", ") + " := " + text
}

// check returns the call that a node's value has to pass through.
func (w *rewriter) check(node parse.Node, mode leniency) string {
	if mode != required || w.err != nil {
		return fmt.Sprintf("_meter %d", uncheckedWords(node))
	}
	return fmt.Sprintf("_require %.256q %d", node.String(), uncheckedWords(node))
}

// uncheckedWords counts the constants and field names in a node, which take time but have no check of their own.
func uncheckedWords(node parse.Node) int {
	switch node := node.(type) {
	case *parse.CommandNode:
		words := 0
		for _, argument := range node.Args {
			words += uncheckedWords(argument)
		}
		return words
	case *parse.FieldNode:
		return len(node.Ident)
	case *parse.VariableNode:
		return len(node.Ident) - 1
	case *parse.ChainNode:
		return len(node.Field)
	case *parse.BoolNode, *parse.NumberNode, *parse.NilNode:
		return 1
	default:
		return 0
	}
}

func (w *rewriter) command(command *parse.CommandNode, mode, argumentMode leniency) string {
	words := []string{w.operand(command.Args[0], mode)}
	if words[0] == "index" && w.err == nil && mode == required && len(command.Args) == 3 && strings.HasSuffix(command.Args[1].String(), ".ManagedClusterLabels") {
		words[0] = "_label"
	}
	for _, argument := range command.Args[1:] {
		word := w.operand(argument, argumentMode)
		switch argument.(type) {
		case *parse.BoolNode, *parse.NumberNode, *parse.NilNode, *parse.PipeNode:
			// A constant takes its type from the parameter, and a pipeline has its own check.
		default:
			word = "(" + word + " | " + w.check(argument, argumentMode) + ")"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (w *rewriter) operand(node parse.Node, mode leniency) string {
	switch node := node.(type) {
	case *parse.IdentifierNode:
		return w.function(node.Ident, mode)
	case *parse.StringNode:
		return strconv.Quote(node.Text)
	case *parse.NumberNode:
		if strings.HasPrefix(node.Text, "'") {
			return strconv.FormatInt(node.Int64, 10)
		}
	case *parse.PipeNode:
		return "(" + w.pipe(node, mode) + ")"
	case *parse.ChainNode:
		return w.operand(node.Node, mode) + "." + strings.Join(node.Field, ".")
	}
	return node.String()
}

func (w *rewriter) function(name string, mode leniency) string {
	w.refuse(checkFunction(name))
	if (name == "fromConfigMap" || name == "fromClusterClaim") && mode != required || (name == "toInt" || name == "toBool") && mode == defaulted {
		name = "_" + name + "OrZero"
	}
	w.functions.Insert(name)
	return name
}

func functionOf(command *parse.CommandNode) string {
	if identifier, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return identifier.Ident
	}
	return ""
}

// conversionOf returns the function that gives a pipeline's result a type, if it ends in one.
func conversionOf(pipe *parse.PipeNode) string {
	for _, command := range slices.Backward(pipe.Cmds) {
		switch name := functionOf(command); name {
		case "toInt", "toBool", "toLiteral", "copyConfigMapData":
			return name
		case "default":
		default:
			return ""
		}
	}
	return ""
}
