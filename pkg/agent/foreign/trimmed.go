package foreign

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const subscriptionKind = "Subscription"

// SubscriptionRef is an OLM Subscription that another controller manages.
type SubscriptionRef struct {
	// Namespace is empty if the Subscription may be in any.
	Namespace string
	Name      string
	// Package is set if that controller is known to subscribe to it.
	Package string
	// Unconfirmed means that the controller has yet to work out whether this applies to the cluster.
	Unconfirmed bool
}

// Names reports whether the reference is to the Subscription of that name.
func (r SubscriptionRef) Names(namespace, name string) bool {
	return r.Name == name && (r.Namespace == "" || r.Namespace == namespace)
}

// isSubscription tells OLM's Subscription from the other kinds of that name, such as ACM's.
func isSubscription(group, kind string) bool {
	return group == "operators.coreos.com" && kind == subscriptionKind
}

// watchedMeta is the metadata to keep of an object that is trimmed as it is decoded.
// +kubebuilder:object:generate=false
type watchedMeta struct {
	Namespace         string       `json:"namespace"`
	Name              string       `json:"name"`
	ResourceVersion   string       `json:"resourceVersion"`
	CreationTimestamp metav1.Time  `json:"creationTimestamp"`
	DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
	Annotations       struct {
		// InitialEventsEnd marks the end of a list that is streamed through a watch.
		InitialEventsEnd string `json:"k8s.io/initial-events-end"`
		// These two are an Application's.
		Refresh       string `json:"argocd.argoproj.io/refresh"`
		SkipReconcile string `json:"argocd.argoproj.io/skip-reconcile"`
	} `json:"annotations"`
}

func (m *watchedMeta) objectMeta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, ResourceVersion: m.ResourceVersion, CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
	}
	if end := m.Annotations.InitialEventsEnd; end != "" {
		meta.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: end}
	}
	return meta
}
