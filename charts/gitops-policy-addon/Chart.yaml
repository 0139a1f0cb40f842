apiVersion: v2
name: gitops-policy-addon
description: An Open Cluster Management add-on that installs the OpenShift GitOps operator on a fleet and keeps it as the hub asks.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [open-cluster-management, openshift-gitops, argo-cd, olm]
