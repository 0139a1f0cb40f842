package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
)

// narrator tells the viewer what is happening.
type narrator struct {
	out   io.Writer
	began time.Time
}

func newNarrator(out io.Writer) *narrator { return &narrator{out: out, began: time.Now()} }

// printf ignores a failure to write: a viewer who has gone must not stop the clean-up.
func (n *narrator) printf(format string, args ...any) { _, _ = fmt.Fprintf(n.out, format, args...) }

func (n *narrator) heading(title string) {
	n.printf("\n== %s (%s)\n", title, time.Since(n.began).Round(time.Second))
}

// say prints indented text.
func (n *narrator) say(text string) {
	for line := range strings.Lines(text) {
		n.printf("   %s\n", strings.TrimRight(line, "\n"))
	}
}

// command shows a command line as it would be typed.
func (n *narrator) command(where, program string, args ...string) {
	words := []string{where + "$", program}
	for _, arg := range args {
		if strings.ContainsAny(arg, `{" `) {
			arg = "'" + arg + "'"
		}
		words = append(words, arg)
	}
	n.printf("\n")
	n.say(strings.Join(words, " "))
}

// kubectl runs a command, and shows it with its output.
func (n *narrator) kubectl(ctx context.Context, cluster *sandbox.Cluster, args ...string) error {
	n.command(cluster.Name, "kubectl", args...)
	out, err := cluster.Kubectl(ctx, args...)
	n.say(out)
	return err
}
