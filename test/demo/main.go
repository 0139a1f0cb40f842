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

const usage = `Usage: go run ./test/demo [up|down]

  (nothing)  start a fleet, show the add-on at work on it, and remove it
  up         leave the same fleet running in the background, and print its kubeconfigs
  down       remove that fleet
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
		fmt.Fprint(os.Stderr, usage)
		return exitUsage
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
