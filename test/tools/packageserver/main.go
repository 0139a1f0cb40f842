// Command packageserver is OLM's package server, made able to run outside a pod. OLM's own
// command authorizes requests through the in-cluster configuration only, whatever its flags say.
// This one listens on the loopback interface and leaves authorization to the API server, which
// checks every request before it forwards it.
package main

import (
	"context"
	"log"
	"net"
	"os"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/package-server/server"
)

func main() {
	options := server.NewPackageServerOptions(os.Stdout, os.Stderr)
	options.DisableAuthForTesting = true
	options.SecureServing.BindAddress = net.IPv4(127, 0, 0, 1)
	if err := server.NewCommandStartPackageServer(context.Background(), options).Execute(); err != nil {
		log.Fatal(err)
	}
}
