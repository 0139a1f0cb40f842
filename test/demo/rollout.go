package main

import (
	"context"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

func (d *demo) stageRollouts(ctx context.Context) error {
	d.heading("Staging releases: a canary in dev, and prod after a soak")
	if err := d.kubectl(ctx, d.fleet.Hub, "label", "managedcluster", devClusters[0], "canary=true"); err != nil {
		return err
	}
	if err := d.patchPolicy(ctx, devPolicy,
		`{"spec":{"rollout":{"canaries":{"matchLabels":{"canary":"true"}},"minSuccessTime":"5s","progressDeadline":"25s"}}}`); err != nil {
		return err
	}
	if err := d.patchPolicy(ctx, prodPolicy,
		`{"spec":{"operator":{"channel":"latest","upgradeApproval":"Automatic"},"rollout":{"minSuccessTime":"1s","promoteFrom":{"namespace":"dev-apps","name":"dev","soakTime":"10s"}}}}`); err != nil {
		return err
	}
	if _, err := d.fleet.AwaitPolicy(ctx, devPolicy, fleet.RolloutIs(v1alpha1.RolloutComplete)); err != nil {
		return err
	}
	return d.awaitProd(ctx, fleet.NextLatestVersion)
}

func (d *demo) publishBroken(ctx context.Context) error {
	d.heading("A broken release stops at the canary")
	d.say("The catalog gains " + fleet.BrokenVersion + ", whose Argo CD never gets ready.")
	if err := d.fleet.PublishBroken(ctx); err != nil {
		return err
	}
	dev, err := d.fleet.AwaitPolicy(ctx, devPolicy, fleet.RolloutIs(v1alpha1.RolloutHalted))
	if err != nil {
		return err
	}
	d.say("dev: " + dev.Status.Rollout.Message)
	return d.showTargets(ctx)
}

func (d *demo) publishFixed(ctx context.Context) error {
	d.heading("The next release skips it, and reaches prod")
	if err := d.fleet.PublishFixed(ctx); err != nil {
		return err
	}
	if err := d.awaitDev(ctx, fleet.FixedVersion); err != nil {
		return err
	}
	return d.awaitProd(ctx, fleet.FixedVersion)
}

func (d *demo) awaitProd(ctx context.Context, version string) error {
	if _, err := d.fleet.AwaitTarget(ctx, prodCluster, fleet.Is(v1alpha1.Compliant), fleet.Installed(version)); err != nil {
		return err
	}
	d.say(prodCluster + " runs GitOps " + version + ", which has soaked in dev")
	return d.showTargets(ctx)
}
