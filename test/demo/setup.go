package main

import (
	"context"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const prodCluster = "prod-1"

var devClusters = []string{"dev-1", "dev-2"}

// demo is the fleet and its narrator.
type demo struct {
	*narrator
	fleet *fleet.Fleet
}

// setUp starts the fleet in dir, installs the chart, and waits for every cluster's answer.
// Call stop afterwards, even if it fails.
func (d *demo) setUp(ctx context.Context, dir string) error {
	binDir, err := ocm.BinDir()
	if err != nil {
		return err
	}
	d.heading("Starting a hub, two dev clusters and one prod cluster")
	d.say("Real:      the Kubernetes control planes, OLM, Helm, the add-on's manager and agents, and the")
	d.say("           GitOps operator. Whatever a release is called here, it has the code of v1.20.0.")
	d.say("Simulated: the nodes, OpenShift's router and node-selector admission, and the catalog's content,")
	d.say("           which has the shape of Red Hat's and a made-up 1.22. Argo CD's pods run nothing.")
	if binDir == "" {
		d.say("           OCM's controllers are stand-ins too; " + ocm.BinDirEnv + " selects the real ones.")
	} else {
		d.say("OCM's controllers are the real ones in " + binDir + ".")
	}
	d.printf("\n")
	clusters := []fleet.ClusterSpec{{Name: prodCluster, Set: "prod"}}
	for _, name := range devClusters {
		clusters = append(clusters, fleet.ClusterSpec{Name: name, Set: "dev"})
	}
	if d.fleet, err = fleet.Start(ctx, fleet.Options{Dir: dir, Clusters: clusters, Progress: d.say}); err != nil {
		return err
	}
	return d.installChart(ctx)
}

func (d *demo) installChart(ctx context.Context) error {
	const strategy = "--set=installStrategy=Placements"
	d.heading("Installing the chart")
	d.say("Its dev policy enforces channel " + fleet.LatestChannel + ". Its prod policy only informs.")
	d.command("hub", "helm", "install", fleet.Release, "charts/gitops-policy-addon", "-n", fleet.Namespace, "--create-namespace", strategy)
	if err := d.fleet.InstallChart(ctx, strategy); err != nil {
		return err
	}
	d.say("the manager is ready; waiting for the clusters")
	if err := d.awaitDev(ctx, fleet.LatestVersion); err != nil {
		return err
	}
	if _, err := d.fleet.AwaitTarget(ctx, prodCluster, fleet.Is(v1alpha1.NonCompliant)); err != nil {
		return err
	}
	return d.showTargets(ctx)
}

func (d *demo) awaitDev(ctx context.Context, version string) error {
	for _, name := range devClusters {
		if _, err := d.fleet.AwaitTarget(ctx, name, fleet.Is(v1alpha1.Compliant), fleet.Installed(version)); err != nil {
			return err
		}
		d.say(name + " runs GitOps " + version)
	}
	return nil
}

func (d *demo) showTargets(ctx context.Context) error {
	return d.kubectl(ctx, d.fleet.Hub, "get", "gitopstargets", "-A")
}

func (d *demo) stop() {
	if d.fleet != nil {
		d.fleet.Stop()
	}
}
