package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

var (
	devPolicy  = client.ObjectKey{Namespace: "dev-apps", Name: "dev"}
	prodPolicy = client.ObjectKey{Namespace: "prod-apps", Name: "prod"}
)

// play tells the whole story on a fleet of its own. Only a failure leaves anything behind: the logs.
func play(ctx context.Context) error {
	// Piped into a reader that quits, the demo would otherwise die before its clean-up.
	signal.Ignore(syscall.SIGPIPE)
	dir, err := os.MkdirTemp("", "gitops-demo-")
	if err != nil {
		return fmt.Errorf("creating the fleet's directory: %w", err)
	}
	d := &demo{narrator: newNarrator(os.Stdout)}
	err = d.tell(ctx, dir)
	d.heading("Cleaning up")
	d.stop()
	if err != nil && ctx.Err() == nil {
		// Remove succeeds only if the failure came before there was any log.
		if os.Remove(dir) == nil {
			return err
		}
		return fmt.Errorf("%w\nThe logs are in %s", err, dir)
	}
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("removing the fleet's directory: %w", err)
	}
	d.say("The fleet is gone. `make sandbox-up` starts one that stays.")
	return err
}

func (d *demo) tell(ctx context.Context, dir string) error {
	if err := d.setUp(ctx, dir); err != nil {
		return err
	}
	for _, scene := range []func(context.Context) error{
		d.explainProd, d.enforceProd, d.publishRelease, d.moveToInfra,
		d.stageRollouts, d.publishBroken, d.promoteToProd, d.publishFixed, d.showRecord,
	} {
		if err := scene(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) explainProd(ctx context.Context) error {
	d.heading("Dev is installed. Prod is untouched, and says what enforce would do")
	target, err := d.fleet.AwaitTarget(ctx, prodCluster, fleet.Is(v1alpha1.NonCompliant))
	if err != nil {
		return err
	}
	d.sayCondition(target, v1alpha1.ConditionReady)
	return nil
}

func (d *demo) enforceProd(ctx context.Context) error {
	d.heading("Switching prod to enforce")
	if err := d.patchPolicy(ctx, prodPolicy, `{"spec":{"remediationAction":"enforce"}}`); err != nil {
		return err
	}
	if _, err := d.fleet.AwaitTarget(ctx, prodCluster, fleet.Is(v1alpha1.Compliant), fleet.Installed(fleet.PinnedVersion)); err != nil {
		return err
	}
	return d.showTargets(ctx)
}

func (d *demo) publishRelease(ctx context.Context) error {
	d.heading("A new release: dev takes it, prod holds it")
	d.say(fmt.Sprintf("The catalog gains %s in %s, and %s in %s.",
		fleet.NextLatestVersion, fleet.LatestChannel, fleet.NextPinnedVersion, fleet.PinnedChannel))
	if err := d.fleet.Publish(ctx, fleet.NextCatalog()); err != nil {
		return err
	}
	if err := d.awaitDev(ctx, fleet.NextLatestVersion); err != nil {
		return err
	}
	target, err := d.fleet.AwaitTarget(ctx, prodCluster,
		fleet.Is(v1alpha1.Compliant), fleet.Installed(fleet.PinnedVersion), fleet.Offered(fleet.NextPinnedVersion))
	if err != nil {
		return err
	}
	d.sayCondition(target, v1alpha1.ConditionOperatorUpToDate)
	return d.showTargets(ctx)
}

func (d *demo) moveToInfra(ctx context.Context) error {
	d.heading("Moving dev's Argo CD to infra nodes")
	showPods := func() error {
		return d.kubectl(ctx, d.fleet.Cluster(devClusters[0]).Cluster,
			"get", "pods", "-n", v1alpha1.DefaultArgoCD, "-o", "custom-columns=POD:.metadata.name,NODE:.spec.nodeName")
	}
	if err := showPods(); err != nil {
		return err
	}
	if err := d.patchPolicy(ctx, devPolicy, `{"spec":{"nodePlacement":{"runOnInfra":true}}}`); err != nil {
		return err
	}
	for _, name := range devClusters {
		if err := d.fleet.Cluster(name).AwaitArgoCDOn(ctx, v1alpha1.InfraNodeLabel); err != nil {
			return err
		}
	}
	if err := showPods(); err != nil {
		return err
	}
	_, err := d.fleet.AwaitPolicy(ctx, devPolicy, func(p *v1alpha1.GitOpsPolicy) error {
		return fleet.Expect("compliant", p.Status.Compliant, v1alpha1.Compliant)
	})
	if err != nil {
		return err
	}
	return d.kubectl(ctx, d.fleet.Hub, "get", "gitopspolicies", "-A")
}

func (d *demo) patchPolicy(ctx context.Context, policy client.ObjectKey, patch string) error {
	return d.kubectl(ctx, d.fleet.Hub, "patch", "gitopspolicy", policy.Name, "-n", policy.Namespace, "--type=merge", "-p", patch)
}

func (d *demo) sayCondition(target *v1alpha1.GitOpsTarget, conditionType string) {
	if c := meta.FindStatusCondition(target.Status.Conditions, conditionType); c != nil {
		d.say(target.Namespace + ": " + c.Message)
	}
}
