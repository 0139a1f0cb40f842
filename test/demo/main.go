// The demo runs the add-on on a fleet of local control planes. See docs/demo.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

const usage = `Usage: go -C test run ./demo [COMMAND]

  (nothing)        start a fleet, show the add-on at work on it, and remove it
  up               leave the same fleet running in the background, and print its kubeconfigs
  publish RELEASE  add a release, such as 1.22.2, to that fleet's catalog
  break RELEASE    keep a release's Argo CD from getting ready, and publish it if it is new
  offline CLUSTER  cut a cluster off from the hub
  online CLUSTER   bring it back
  down             remove that fleet
`

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() { os.Exit(run(strings.Join(os.Args[1:], " "))) }

func run(command string) int {
	// The signals stay caught to the end, so that a second Ctrl-C does not cut the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	var err error
	switch command {
	case "":
		err = play(ctx)
	case "up":
		err = up(ctx)
	case "down":
		err = down(ctx)
	case serveCommand:
		err = serve(ctx)
	case "help", "-h", "--help":
		fmt.Print(usage)
	default:
		words := strings.Fields(command)
		if len(words) != 2 || controlMethods[words[0]] == "" {
			fmt.Fprint(os.Stderr, usage)
			return exitUsage
		}
		err = control(ctx, controlMethods[words[0]], words[1])
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "demo: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintln(os.Stderr, "demo:", err)
		return exitFailure
	}
}
