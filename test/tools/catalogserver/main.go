// Command catalogserver serves a file-based operator catalog to OLM. It is the registry behind
// "opm serve", without the rest of opm and listening on the loopback interface only.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"

	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/cache"
	"github.com/operator-framework/operator-registry/pkg/server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

func main() {
	catalogDir := flag.String("catalog-dir", "", "directory that holds the file-based catalog")
	cacheDir := flag.String("cache-dir", "", "directory for the catalog's index")
	port := flag.Int("port", 50051, "loopback port to listen on")
	flag.Parse()
	if *catalogDir == "" || *cacheDir == "" {
		log.Fatal("--catalog-dir and --cache-dir are required")
	}
	if err := serve(context.Background(), *catalogDir, *cacheDir, *port); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, catalogDir, cacheDir string, port int) error {
	store, err := cache.New(cacheDir, cache.WithFormat(cache.FormatJSON))
	if err != nil {
		return fmt.Errorf("creating the index: %w", err)
	}
	if err := cache.LoadOrRebuild(ctx, store, os.DirFS(catalogDir)); err != nil {
		return fmt.Errorf("loading the catalog: %w", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	grpcServer := grpc.NewServer()
	api.RegisterRegistryServer(grpcServer, server.NewRegistryServer(store))
	grpc_health_v1.RegisterHealthServer(grpcServer, health.NewServer())
	return grpcServer.Serve(listener)
}
