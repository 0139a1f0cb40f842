package main

import (
	"context"
	"errors"
	"os/exec"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

func (d *demo) stageRollouts(ctx context.Context) error {
	d.heading("Dev gets a canary and a sign-off, and soaks " + fleet.NextLatestVersion + " for prod")
	if err := d.kubectl(ctx, d.fleet.Hub, "label", "managedcluster", devClusters[0], "canary=true"); err != nil {
		return err
	}
	if err := d.patchPolicy(ctx, devPolicy,
		`{"spec":{"rollout":{"canaries":{"matchLabels":{"canary":"true"}},"minSuccessTime":"5s","progressDeadline":"1m"}}}`); err != nil {
		return err
	}
	if _, err := d.fleet.AwaitPolicy(ctx, devPolicy, fleet.RolloutIs(v1alpha1.RolloutComplete)); err != nil {
		return err
	}
	d.say("From now on, a change goes beyond the canary only after a sign-off.")
	if err := d.patchPolicy(ctx, devPolicy, `{"spec":{"rollout":{"stages":[{"name":"rest","approval":"Manual"}]}}}`); err != nil {
		return err
	}
	d.say("Prod joins dev's channel. It approves no upgrade yet, so it stays on " + fleet.PinnedVersion + ".")
	if err := d.patchPolicy(ctx, prodPolicy,
		`{"spec":{"operator":{"channel":"latest"},"rollout":{"minSuccessTime":"1s","promoteFrom":{"namespace":"dev-apps","name":"dev","soakTime":"20s"}}}}`); err != nil {
		return err
	}
	// The soak may be over by the time that the condition is first read.
	var last string
	_, err := d.fleet.AwaitPolicy(ctx, prodPolicy, fleet.Promoted(fleet.NextLatestVersion), func(p *v1alpha1.GitOpsPolicy) error {
		if c := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionPromoted); c != nil && c.Message != last {
			last = c.Message
			d.say("prod: " + last)
		}
		return nil
	})
	return err
}

func (d *demo) promoteToProd(ctx context.Context) error {
	d.heading("Prod reaches exactly the patch that soaked, from the minor version before")
	if _, err := d.fleet.AwaitTarget(ctx, prodCluster, fleet.Installed(fleet.PinnedVersion), fleet.ChannelHead(fleet.BrokenVersion)); err != nil {
		return err
	}
	d.say("By itself, OLM would take prod to " + fleet.LatestFirstVersion + ", and from there straight to " + fleet.BrokenVersion + ".")
	if err := d.patchPolicy(ctx, prodPolicy, `{"spec":{"operator":{"upgradeApproval":"Automatic"}}}`); err != nil {
		return err
	}
	// That is normally the hop, but a fast machine may be past it.
	_, err := d.fleet.AwaitTarget(ctx, prodCluster, func(t *v1alpha1.GitOpsTarget) error {
		return fleet.Expect("whether it has left "+fleet.PinnedVersion, t.Status.InstalledVersion != fleet.PinnedVersion, true)
	})
	if err != nil {
		return err
	}
	if err := d.showTargets(ctx); err != nil {
		return err
	}
	if err := d.awaitProd(ctx, fleet.NextLatestVersion); err != nil {
		return err
	}
	return d.kubectl(ctx, d.fleet.Cluster(prodCluster).Cluster, "get", "installplans", "-n", v1alpha1.DefaultOperatorNamespace, "--sort-by=.metadata.creationTimestamp")
}

func (d *demo) publishBroken(ctx context.Context) error {
	d.heading("A newer patch appears. It is broken, and stops at the canary")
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
	d.heading("The next release skips it, waits for a sign-off, and reaches prod")
	d.say("The catalog gains " + fleet.FixedVersion + ".")
	if err := d.fleet.PublishFixed(ctx); err != nil {
		return err
	}
	if _, err := d.fleet.AwaitPolicy(ctx, devPolicy, fleet.StageIs("rest", v1alpha1.StageWaitingForSignOff)); err != nil {
		return err
	}
	if err := d.plugin(ctx, "approve", devPolicy.String(), "--stage", "rest", "--reason", "CHG-1042"); err != nil {
		return err
	}
	if err := d.awaitDev(ctx, fleet.FixedVersion); err != nil {
		return err
	}
	return d.awaitProd(ctx, fleet.FixedVersion)
}

func (d *demo) showRecord(ctx context.Context) error {
	d.heading("The record: what changed, who approved it, and who is behind")
	return errors.Join(d.plugin(ctx, "history", devPolicy.String()), d.plugin(ctx, "history", "--cluster", devClusters[1]), d.plugin(ctx, "report"))
}

// plugin runs kubectl gitops on the hub, and shows it with its output.
func (d *demo) plugin(ctx context.Context, args ...string) error {
	program, err := tools.Program(ctx, "kubectl-gitops")
	if err != nil {
		return err
	}
	d.command(d.fleet.Hub.Name, "kubectl gitops", args...)
	ctx, cancel := context.WithTimeout(ctx, fleet.Timeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, program, append(args, "--kubeconfig", d.fleet.Hub.Kubeconfig)...).CombinedOutput()
	d.say(string(out))
	return err
}

func (d *demo) awaitProd(ctx context.Context, version string) error {
	if _, err := d.fleet.AwaitTarget(ctx, prodCluster, fleet.Is(v1alpha1.Compliant), fleet.Installed(version)); err != nil {
		return err
	}
	d.say(prodCluster + " runs GitOps " + version + ", which has soaked in dev")
	return d.showTargets(ctx)
}
