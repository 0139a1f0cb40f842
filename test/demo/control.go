package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

// controlMethods maps the commands that change the background fleet to the methods of [Control].
// The catalog and the simulators live in the fleet's own process, so a command asks that.
var controlMethods = map[string]string{"publish": "Publish", "break": "Break", "offline": "Offline", "online": "Online"}

// Control changes a running fleet. Each method takes its command's argument, and replies with what it did.
type Control struct {
	// ctx lasts as long as the fleet.
	ctx   context.Context
	fleet *fleet.Fleet

	mu sync.Mutex
	// published are the releases that have been added to the catalog.
	published []string
}

// Publish adds a release to every cluster's catalog.
func (c *Control) Publish(version string, reply *string) error {
	*reply = "Every cluster's catalog has " + version + "."
	return c.release(version, func() {})
}

// Break keeps a release's Argo CD from being ready, and publishes the release if it is new.
func (c *Control) Break(version string, reply *string) error {
	*reply = "Every cluster's catalog has " + version + ", and its Argo CD does not get ready."
	return c.release(version, func() { c.fleet.Break(version) })
}

func (c *Control) release(version string, first func()) error {
	if err := fleet.CheckVersion(version); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	first()
	c.published = append(c.published, version)
	return c.fleet.Publish(c.ctx, fleet.Catalog(c.published...))
}

// Offline cuts a cluster off from the hub.
func (c *Control) Offline(name string, reply *string) error {
	*reply = name + " is cut off from the hub. Its agent goes on with the spec that it holds."
	return c.withCluster(name, func(cluster *fleet.Cluster) error { return cluster.Managed.GoOffline(c.ctx) })
}

// Online undoes Offline.
func (c *Control) Online(name string, reply *string) error {
	*reply = name + " is back."
	return c.withCluster(name, func(cluster *fleet.Cluster) error { return cluster.Managed.GoOnline(c.ctx) })
}

func (c *Control) withCluster(name string, change func(*fleet.Cluster) error) error {
	cluster := c.fleet.Cluster(name)
	if cluster == nil {
		return fmt.Errorf("the fleet has no cluster %q: it has %s", name, strings.Join(slices.Concat(devClusters, []string{prodCluster}), ", "))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return change(cluster)
}

// socket returns the path of the fleet's socket from the working directory, since a socket's path
// may have only about 100 bytes.
func (s state) socket() (string, error) {
	here, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("locating the fleet's socket: %w", err)
	}
	return filepath.Rel(here, s.socketPath())
}

// acceptCommands serves a [Control] until ctx ends.
func acceptCommands(ctx context.Context, s state, f *fleet.Fleet) error {
	server := rpc.NewServer()
	if err := server.Register(&Control{ctx: ctx, fleet: f}); err != nil {
		return fmt.Errorf("registering the fleet's commands: %w", err)
	}
	path, err := s.socket()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return fmt.Errorf("listening for commands: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // The process is about to end.
	go server.Accept(listener)
	return nil
}

// control has the background fleet run a method of [Control], and prints its reply.
func control(ctx context.Context, method, argument string) error {
	s, err := openState()
	if err != nil {
		return err
	}
	path, err := s.socket()
	if err != nil {
		return err
	}
	client, err := rpc.Dial("unix", path)
	if err != nil {
		return fmt.Errorf("no fleet is up; `make sandbox-up` starts one: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*fleet.Timeout)
	defer cancel()
	var reply string
	select {
	case call := <-client.Go("Control."+method, argument, &reply, nil).Done:
		if err = call.Error; err == nil {
			fmt.Println(reply)
		}
	case <-ctx.Done():
		err = fmt.Errorf("waiting for the fleet: %w", ctx.Err())
	}
	return errors.Join(err, client.Close())
}
