# What a hub has before the chart. It lacks prod-apps, and so the binding there.
{apiVersion: v1, kind: Namespace, metadata: {name: dev-apps, labels: {team: platform}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-gitops}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata: {name: dev}
spec:
  clusterSelector: {selectorType: LabelSelector, labelSelector: {matchLabels: {environment: dev}}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: prod
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: gitops-policy, meta.helm.sh/release-namespace: another}
spec: {}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: dev, namespace: dev-apps}
spec: {clusterSet: dev}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: dev, namespace: openshift-gitops}
spec: {clusterSet: dev}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: global, namespace: gitops-policy-addon}
spec: {clusterSet: global}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ocm-placement-generator, namespace: openshift-gitops}
data: {apiVersion: cluster.open-cluster-management.io/v1beta1, kind: placementdecisions, statusListKey: decisions, matchKey: clusterName}
