package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// ApplicationStatus is the part of an Application's status that tests read.
type ApplicationStatus struct {
	Sync           struct{ Status, Revision string }
	Health         struct{ Status string }
	OperationState struct {
		Phase, Message string
		RetryCount     int
		SyncResult     struct{ Resources []struct{ Message string } }
	}
	Conditions []struct{ Type, Message string }
	Resources  []struct {
		Kind, Name, Status string
		Health             struct{ Status, Message string }
	}
}

func application(key client.ObjectKey) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
		"metadata": map[string]any{"namespace": key.Namespace, "name": key.Name},
	}}
}

// AwaitApplication waits for an Application to pass the checks, on a cluster with [ClusterSpec.ArgoCD].
func (c *Cluster) AwaitApplication(ctx context.Context, key client.ObjectKey, checks ...Check[ApplicationStatus]) error {
	return kube.Await(ctx, Timeout, "Application "+key.String(), func(ctx context.Context) error {
		object := application(key)
		if err := c.Client.Get(ctx, key, object); err != nil {
			return err
		}
		var app struct{ Status ApplicationStatus }
		data, err := object.MarshalJSON()
		errs := []error{err, json.Unmarshal(data, &app)}
		for _, check := range checks {
			errs = append(errs, check(&app.Status))
		}
		if err := errors.Join(errs...); err != nil {
			return fmt.Errorf("%w\n%s", err, lastSeen(object))
		}
		return nil
	})
}

// Refresh makes Argo CD look at an Application's repository now, as a Git server's webhook would.
func (c *Cluster) Refresh(ctx context.Context, key client.ObjectKey) error {
	patch := `{"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}`
	return c.Client.Patch(ctx, application(key), client.RawPatch(types.MergePatchType, []byte(patch)))
}

// SyncedAndHealthy checks that an Application is both.
func SyncedAndHealthy(s *ApplicationStatus) error {
	return errors.Join(SyncIs("Synced")(s), HealthIs("Healthy")(s))
}

// SyncIs checks an Application's sync status.
func SyncIs(status string) Check[ApplicationStatus] {
	return func(s *ApplicationStatus) error { return Expect("the sync status", s.Sync.Status, status) }
}

// HealthIs checks an Application's health.
func HealthIs(status string) Check[ApplicationStatus] {
	return func(s *ApplicationStatus) error { return Expect("the health", s.Health.Status, status) }
}

// AtCommit checks which commit an Application was last compared with.
func AtCommit(hash string) Check[ApplicationStatus] {
	return func(s *ApplicationStatus) error { return Expect("the revision", s.Sync.Revision, hash) }
}
