package v1alpha1

// ClusterInfoName is the name of the ConfigMap that the agent keeps in the operator's namespace.
const ClusterInfoName = "cluster-gitops-info"
