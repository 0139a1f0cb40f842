# Gives cluster1 the add-on. It names no policy, so it follows the chart's default one, which installs the operator.
# Needs the chart's default installStrategy, Manual.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: gitops-policy
  namespace: cluster1
spec: {}
