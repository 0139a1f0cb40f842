package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/preview"
)

const (
	managerLease = "gitops-policy-manager"
	// The chart puts this annotation on the ClusterManagementAddOn. Searching all namespaces for the
	// Lease instead would let anyone who may create one speak for the manager.
	managerNamespaceAnnotation = v1alpha1.Group + "/manager-namespace"
)

// The reasons why the plugin believes no status. reasonAddOnNotInstalled is one too.
const (
	reasonManagerNotRunning = "ManagerNotRunning"
	reasonManagerNotVisible = "ManagerNotVisible"
)

// checkManager returns nil if a manager is seen to be running, and otherwise the cause and the fix.
// Only the manager writes statuses, so without one they stay as they were.
func (e *env) checkManager(ctx context.Context, c client.Reader) (*chainCause, error) {
	namespace := e.managerNamespace
	switch management, err := readManagementAddOn(ctx, c); {
	case apierrors.IsForbidden(err):
	case err != nil:
		return nil, err
	case uninstalled(management):
		// An uninstall takes the manager's rights away before it can release its Lease.
		return notInstalled(stageManager), nil
	default:
		namespace = cmp.Or(namespace, management.Annotations[managerNamespaceAnnotation])
	}
	key := client.ObjectKey{Namespace: cmp.Or(namespace, preview.DefaultManager().Namespace), Name: managerLease}
	lease, err := readIfExists(ctx, c, key, &coordinationv1.Lease{})
	if apierrors.IsForbidden(err) {
		return &chainCause{stageManager, reasonManagerNotVisible, fmt.Sprintf("you may not read Lease %s, which shows whether the manager runs", key),
			"check that the chart is installed; pass --manager-namespace if it is in another namespace; or ask to be added to its manager.leaseReaders"}, nil
	} else if err != nil {
		return nil, err
	}
	return judgeLease(key, lease, e.clock.now(), e.name), nil
}

// readReportedPolicy is readPolicy for a command that reports a state. An uninstall takes the chart's
// policies with it, and the state of their clusters is then Unknown.
func readReportedPolicy(ctx context.Context, c client.Reader, key client.ObjectKey) (*v1alpha1.GitOpsPolicy, error) {
	policy, err := readPolicy(ctx, c, key)
	if !apierrors.IsNotFound(err) {
		return policy, err
	}
	if management, readErr := readManagementAddOn(ctx, c); readErr == nil && uninstalled(management) {
		cause := notInstalled(stageManager)
		return nil, exitErrorf(ExitBadAnswer, "the state of %s is Unknown (%s): %s: %w", key, cause.Reason, cause.sentence(), err)
	}
	return nil, err
}

func uninstalled(management *addonv1beta1.ClusterManagementAddOn) bool {
	return management == nil || management.DeletionTimestamp != nil
}

func readManagementAddOn(ctx context.Context, c client.Reader) (*addonv1beta1.ClusterManagementAddOn, error) {
	return readIfExists(ctx, c, client.ObjectKey{Name: v1alpha1.AddOnName}, &addonv1beta1.ClusterManagementAddOn{})
}

func notInstalled(stage chainStage) *chainCause {
	return &chainCause{stage, reasonAddOnNotInstalled, "the hub has no ClusterManagementAddOn " + v1alpha1.AddOnName, "install the add-on's chart"}
}

// judgeLease returns nil for a Lease that a manager keeps renewing. The Lease is nil if it does not exist.
func judgeLease(key client.ObjectKey, lease *coordinationv1.Lease, now time.Time, plugin string) *chainCause {
	cause := &chainCause{Stage: stageManager, Reason: reasonManagerNotRunning,
		Fix: fmt.Sprintf("unless it is restarting, run %s doctor, and read the log of its Deployment", plugin)}
	switch {
	case lease == nil:
		cause.Message = fmt.Sprintf("no manager has created Lease %s", key)
		cause.Fix = "check that it runs, with --leader-elect, or pass --manager-namespace if it is in another namespace"
	case ptr.Deref(lease.Spec.HolderIdentity, "") == "":
		cause.Message = fmt.Sprintf("the manager has stopped and released Lease %s", key)
	// A leader renews several times in half of the Lease's duration. One that has not cannot see the hub.
	case now.Sub(renewedAt(lease)) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second/2:
		cause.Message = fmt.Sprintf("the manager last renewed Lease %s at %s", key, renewedAt(lease).UTC().Format(time.RFC3339))
	default:
		return nil
	}
	return cause
}

// renewedAt prefers the API server's own record of the write to renewTime, which is by the clock of the manager's node.
func renewedAt(lease *coordinationv1.Lease) time.Time {
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:renewTime"`) {
			return entry.Time.Time
		}
	}
	if lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Time
}

// sentence returns the cause and its fix on one line.
func (c *chainCause) sentence() string { return clean(c.Message + "; " + c.Fix) }
