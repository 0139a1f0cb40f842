// Command kubectl-gitops is the plugin for kubectl and oc that runs the fleet from the hub.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/moby/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The same ways to log in as kubectl.
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli"
)

func main() {
	// Commands report their own errors, which the libraries would log a second time.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends a command that is blocked on something else, such as its input.
	context.AfterFunc(ctx, stop)
	_, out, errOut := term.StdStreams() // On Windows, this turns on escape sequences.
	code := cli.Run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: out, ErrOut: errOut})
	stop()
	os.Exit(code)
}
