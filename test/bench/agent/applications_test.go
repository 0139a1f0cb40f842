package agent

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

const (
	applicationsPerTenant   = 5
	resourcesPerApplication = 60
)

// BenchmarkApplications measures how much the agent's memory grows when it checks 5,000 Applications, each of which
// lists 60 resources. It does so for the process that is asked to check them, and for new processes.
func BenchmarkApplications(b *testing.B) {
	for b.Loop() {
		c := startCluster(b)
		agent := deployOurs(c)
		c.publish()
		install := newInstall()
		agent.start()
		require.NoError(b, c.Client.Create(c.ctx, install))
		c.await("the policy to be Compliant", agent.compliant)
		newBefore, running := agent.restarts("gitopsinstalls")
		c.forEachTenant(func(ctx context.Context, name string) (err error) {
			for i := 0; i < applicationsPerTenant && err == nil; i++ {
				err = c.Client.Create(ctx, fleet.Application(fmt.Sprint(name, "-", i), "Healthy", resourcesPerApplication))
			}
			return err
		})
		sameBefore, asked := c.memory(running), time.Now()

		check := client.MergeFrom(install.DeepCopy())
		install.Spec.Applications = &v1alpha1.ApplicationCheck{Since: metav1.Now()}
		require.NoError(b, c.Client.Patch(c.ctx, install, check))
		c.await("the agent to answer the check", agent.compliant)
		require.NoError(b, fleet.SetHealth(c.ctx, c.Client, "tenant-0999-4", "Degraded"))
		_, err := fleet.Await(c.ctx, c.Client, client.ObjectKeyFromObject(install), func(i *v1alpha1.GitOpsInstall) error {
			return fleet.Expect("whether one Application is broken", i.Status.Applications != nil && i.Status.Applications.Broken == 1, true)
		})
		require.NoError(b, err)
		c.awaitRest(agent.user(), asked)
		b.ReportMetric(c.memory(running).resident-sameBefore.resident, "same-process-MiB/growth")

		newAfter, _ := agent.restarts("applications")
		resident := func(m memory) float64 { return m.resident }
		b.ReportMetric(median(newAfter, resident)-median(newBefore, resident), "new-process-MiB/growth")
	}
	b.ReportMetric(0, "ns/op")
}
