package olm

import (
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// installedNamespace returns the namespace of the package's Subscription or CSV, or "" if it has neither.
func installedNamespace(pkg string, subscriptions []*operatorsv1alpha1.Subscription, csvs []*operatorsv1alpha1.ClusterServiceVersion) string {
	if subs := subscriptionsOf(pkg, subscriptions); len(subs) > 0 {
		return subs[0].Namespace
	}
	if ours := csvsOf(pkg, csvs, nil); len(ours) > 0 {
		return ours[0].object.Namespace
	}
	return ""
}

// Locate returns the namespace where the package is installed, is moving to, or was, or else where a first install
// goes. namespaces are those that may have an install record.
func Locate(op *v1alpha1.OperatorSpec, subscriptions []*operatorsv1alpha1.Subscription,
	csvs []*operatorsv1alpha1.ClusterServiceVersion, namespaces []*corev1.Namespace,
) string {
	pkg := op.PackageName()
	installed := installedNamespace(pkg, subscriptions, csvs)
	// A move has begun once the Subscription is gone. A removal stays with the old CSV for as long as that exists.
	if len(subscriptionsOf(pkg, subscriptions)) == 0 && (installed == "" || !op.Unwanted()) {
		for _, namespace := range namespaces {
			if records, _ := readRecords(namespace); records[pkg].Move != nil && records[pkg].CSV != "" {
				return namespace.Name
			}
		}
	}
	if installed != "" {
		return installed
	}
	for _, namespace := range namespaces {
		records, err := readRecords(namespace)
		if was, ok := records[pkg]; err != nil || was.CSV != "" || ok && (op.Unwanted() || op.HandedBack()) {
			return namespace.Name
		}
	}
	return op.InstallNamespace()
}

func subscriptionsOf(pkg string, all []*operatorsv1alpha1.Subscription) []*operatorsv1alpha1.Subscription {
	return sliceutil.Filter(all, func(sub *operatorsv1alpha1.Subscription) bool {
		return sub.Spec != nil && sub.Spec.Package == pkg && !IsRequest(sub)
	})
}
