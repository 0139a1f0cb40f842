apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: {name: gitops}
spec:
  namespace: openshift-gitops-operator
  serviceAccount: {name: installer}
  source:
    sourceType: Catalog
    catalog: {packageName: openshift-gitops-operator, version: ">=1.18.0 <1.19.0"}
