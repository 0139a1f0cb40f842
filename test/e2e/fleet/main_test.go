// Package fleet_test tests the add-on from `helm install` on a hub to the operator on its clusters.
//
// The tests share one fleet. Each is a story whose steps build on one another, so select a whole
// test with -run, not one of its steps. Set OCM_BIN_DIR to run them on OCM's own controllers.
package fleet_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

var (
	f *fleet.Fleet
	// The clusters have the names that the examples use. Cluster3 has no OLM and no API URL.
	cluster1, cluster2, cluster3, localCluster *fleet.Cluster
	// used is set once a story has begun.
	used bool
	// lastUninstall is when the hub was last seen to have no manager.
	lastUninstall time.Time
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "gitops-fleet-")
	if err != nil {
		return err
	}
	// Said first, since a panic or a time-out leaves no chance to.
	fmt.Println("The fleet's logs are in", dir, "until the tests have passed.")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	f, err = fleet.Start(ctx, fleet.Options{Dir: dir, Audit: true, Clusters: []fleet.ClusterSpec{
		{Name: "cluster1"},
		{Name: "cluster2"},
		{Name: "cluster3", NoOLM: true, NoAPIServerURL: true},
		{Name: ocm.LocalCluster},
	}})
	stop()
	if err != nil {
		return fmt.Errorf("%w\nthe logs are in %s", err, dir)
	}
	cluster1, cluster2, cluster3, localCluster = f.Clusters[0], f.Clusters[1], f.Clusters[2], f.Clusters[3]
	code := m.Run()
	f.Stop()
	if code != 0 {
		return fmt.Errorf("the logs are in %s", dir)
	}
	return os.RemoveAll(dir)
}

// step is one part of a story.
type step struct {
	name string
	run  func(*testing.T)
}

// tell runs steps in order on a fleet with no chart, and stops at the first that fails.
func tell(t *testing.T, steps ...step) {
	t.Helper()
	if used {
		reset(t)
	}
	used = true
	steps = append(steps, step{"the manager was never refused a request", requireNoForbidden})
	for _, s := range steps {
		if !t.Run(s.name, s.run) {
			dump(t)
			t.FailNow()
		}
	}
}

// reset removes the chart from the hub, and the operator from cluster1 and cluster2.
func reset(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	for _, c := range f.Clusters {
		require.NoError(t, c.Managed.GoOnline(ctx))
		require.NoError(t, c.Managed.Release(ctx))
	}
	uninstall(t)
	require.NoError(t, f.Hub.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(fleet.Namespace)))
	kubectl(t, "delete", "gitopstargets,gitopspolicies,addondeploymentconfigs,managedclustersetbindings", "--all", "--all-namespaces")
	for _, c := range f.Clusters {
		require.NoError(t, f.Label(ctx, c.Name, optInLabel+"-"))
		require.NoError(t, f.MoveToSet(ctx, c.Name, "default"))
		setAPIServerURL(t, c, c.APIServerURL())
		require.NoError(t, c.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(ocm.AddOnNamespace)))
	}
	for _, c := range []*fleet.Cluster{cluster1, cluster2} {
		require.NoError(t, c.Reset(ctx, ocm.AgentNamespace, ocm.AddOnNamespace))
		require.NoError(t, c.Publish(ctx, fleet.InitialCatalog()))
	}
}

// uninstall removes the release, and waits until no cluster has the add-on.
func uninstall(t *testing.T) {
	t.Helper()
	require.NoError(t, f.UninstallChart(t.Context()))
	for _, c := range f.Clusters {
		awaitNoAddOn(t, c)
		awaitNoAgent(t, c)
	}
	kubectl(t, "wait", "pods", "--all", "--namespace", fleet.Namespace, "--for=delete", "--timeout=1m")
	lastUninstall = time.Now()
}

// dump writes the state of each cluster next to its logs.
func dump(t *testing.T) {
	t.Helper()
	for _, c := range f.Clusters {
		resources := []string{"gitopsinstalls"}
		if c == localCluster {
			resources = append(resources, "gitopspolicies", "gitopstargets", "managedclusters", "clustermanagementaddons",
				"managedclusteraddons", "placementdecisions", "manifestworks")
		}
		path := filepath.Join(c.Dir, t.Name()+".txt")
		require.NoError(t, os.WriteFile(path, []byte(c.Dump(t.Context(), resources...)), 0o600))
		t.Logf("the state of %s is in %s", c.Name, path)
	}
}
