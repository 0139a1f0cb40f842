// Package manager finds out whether the hub's manager runs, and with which flags.
package manager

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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
)

const (
	managerLease = "gitops-policy-manager"
	// The chart puts this annotation on the ClusterManagementAddOn. Searching all namespaces for the
	// Lease instead would let anyone who may create one pose as the manager.
	managerNamespaceAnnotation = v1alpha1.Group + "/manager-namespace"
)

// The reasons why no status can be trusted.
const (
	ReasonNotRunning        = "ManagerNotRunning"
	ReasonNotVisible        = "ManagerNotVisible"
	ReasonAddOnNotInstalled = "AddOnNotInstalled"
)

// Problem says why no manager is seen to be running.
type Problem struct {
	Reason, Message, Fix string
}

// NotInstalled is the problem of a hub with no ClusterManagementAddOn.
func NotInstalled() *Problem {
	return &Problem{ReasonAddOnNotInstalled, "the hub has no ClusterManagementAddOn " + v1alpha1.AddOnName, "install the add-on's chart"}
}

// Check returns nil if a manager is seen to be running, and otherwise the cause and the fix.
// Only the manager writes statuses, so without one they stay as they were.
func Check(ctx context.Context, e *env.Env, c client.Reader) (*Problem, error) {
	namespace := e.ManagerNamespace
	switch management, err := read.ManagementAddOn(ctx, c); {
	case apierrors.IsForbidden(err):
	case err != nil:
		return nil, err
	case Uninstalled(management):
		// An uninstall takes the manager's rights away before it can release its Lease.
		return NotInstalled(), nil
	default:
		namespace = cmp.Or(namespace, management.Annotations[managerNamespaceAnnotation])
	}
	key := client.ObjectKey{Namespace: cmp.Or(namespace, DefaultNamespace), Name: managerLease}
	lease, err := read.IfExists(ctx, c, key, &coordinationv1.Lease{})
	if apierrors.IsForbidden(err) {
		return &Problem{ReasonNotVisible, fmt.Sprintf("you may not read Lease %s, which shows whether the manager runs", key),
			"check that the chart is installed; pass --manager-namespace if it is in another namespace; or ask to be added to its manager.leaseReaders"}, nil
	} else if err != nil {
		return nil, err
	}
	return checkLease(key, lease, e.Now(), e.Name), nil
}

// Uninstalled reports whether the ClusterManagementAddOn is gone, or is being deleted.
func Uninstalled(management *addonv1beta1.ClusterManagementAddOn) bool {
	return management == nil || management.DeletionTimestamp != nil
}

// checkLease returns nil if a manager keeps renewing the Lease. The Lease is nil if it does not exist.
func checkLease(key client.ObjectKey, lease *coordinationv1.Lease, now time.Time, plugin string) *Problem {
	cause := &Problem{Reason: ReasonNotRunning,
		Fix: fmt.Sprintf("unless it is restarting, run %s doctor, and read the log of its Deployment", plugin)}
	switch {
	case lease == nil:
		cause.Message = fmt.Sprintf("no manager has created Lease %s", key)
		cause.Fix = "check that it runs, with --leader-elect, or pass --manager-namespace if it is in another namespace"
	case ptr.Deref(lease.Spec.HolderIdentity, "") == "":
		cause.Message = fmt.Sprintf("the manager has stopped and released Lease %s", key)
	// A leader renews several times within half of the Lease's duration. If it has not, it has stopped or cannot reach the hub.
	case now.Sub(renewedAt(lease)) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second/2:
		cause.Message = fmt.Sprintf("the manager last renewed Lease %s at %s", key, renewedAt(lease).UTC().Format(time.RFC3339))
	default:
		return nil
	}
	return cause
}

// renewedAt prefers the API server's own record of the write to renewTime, which comes from the clock of the manager's node.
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
