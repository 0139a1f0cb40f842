// Command argocd runs one component of an Argo CD instance as a local process. Its first argument
// names the component, and the others are that component's own.
package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	controller "github.com/argoproj/argo-cd/v3/cmd/argocd-application-controller/commands"
	applicationset "github.com/argoproj/argo-cd/v3/cmd/argocd-applicationset-controller/commands"
	reposerver "github.com/argoproj/argo-cd/v3/cmd/argocd-repo-server/commands"
	"github.com/argoproj/argo-cd/v3/util/errors"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
)

// Only one command may be made, since they keep some flags in the same variables.
var components = map[string]func() *cobra.Command{
	"argocd-application-controller":    newControllerCommand,
	"argocd-applicationset-controller": applicationset.NewCommand,
	"argocd-repo-server":               reposerver.NewCommand,
	"redis":                            newRedisCommand,
}

func main() {
	if len(os.Args) < 2 || components[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "the first argument must name a component, such as argocd-repo-server")
		os.Exit(2)
	}
	command := components[os.Args[1]]()
	command.SetArgs(os.Args[2:])
	errors.CheckError(command.Execute())
}

// newControllerCommand keeps the application controller off the network. Its server for metrics and probes
// always binds to every interface, so it is given a port that cannot be bound, and probeHook takes its place.
func newControllerCommand() *cobra.Command {
	command, hook := controller.NewCommand(), &probeHook{}
	command.Flags().StringVar(&hook.address, "probe-addr", "127.0.0.1:8082", "Where to serve /healthz.")
	command.PreRunE = func(*cobra.Command, []string) error { return command.Flags().Set("metrics-port", "-1") }
	logrus.AddHook(hook)
	return command
}

// probeHook intercepts the fatal error of the controller's own server, and serves the probe in that
// server's goroutine. So the pod gets ready at the same point of the start as a real one.
type probeHook struct{ address string }

func (*probeHook) Levels() []logrus.Level { return []logrus.Level{logrus.FatalLevel} }

func (h *probeHook) Fire(entry *logrus.Entry) error {
	if !strings.Contains(entry.Message, "address -1: invalid port") {
		return nil
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	return http.ListenAndServe(h.address, mux)
}
