apiVersion: v1
kind: ServiceAccount
metadata:
  name: gitops-policy-agent
  namespace: open-cluster-management-agent-addon
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-policy-agent
rules:
- apiGroups: [gitops.open-cluster-management.io]
  resources: [gitopsinstalls, gitopscompliances]
  verbs: [get, list, watch]
- apiGroups: [gitops.open-cluster-management.io]
  resources: [gitopsinstalls/status, gitopscompliances/status]
  verbs: [update]
# The Policy of a GitOpsCompliance shows whether the framework has the agent's last message.
- apiGroups: [policy.open-cluster-management.io]
  resources: [policies]
  verbs: [list, watch]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# Checks on whoever asks for /metrics, and on the Policy framework's rights.
- apiGroups: [authentication.k8s.io, authorization.k8s.io]
  resources: [tokenreviews, subjectaccessreviews]
  verbs: [create]
# CRDs tell which APIs the cluster has, and when a new one appears.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]
# The operator may be installed in any namespace, so none of these can be namespaced.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [operators.coreos.com]
  resources: [subscriptions, operatorgroups]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [operators.coreos.com]
  resources: [installplans]
  verbs: [list, watch, patch, delete]
- apiGroups: [operators.coreos.com]
  resources: [subscriptions/status, installplans/status]
  verbs: [patch]
- apiGroups: [operators.coreos.com]
  resources: [clusterserviceversions]
  verbs: [list, watch, delete]
- apiGroups: [operators.coreos.com, packages.operators.coreos.com, policy.open-cluster-management.io, olm.operatorframework.io]
  resources: [catalogsources, packagemanifests, operatorpolicies, configurationpolicies, clusterextensions]
  verbs: [list, watch]
# A removal deletes the instance, and those CRDs that it can see to be unused.
- apiGroups: [argoproj.io, pipelines.openshift.io]
  resources: [argocds, gitopsservices]
  verbs: [list, watch, delete]
- apiGroups: [argoproj.io]
  resources: [applications, applicationsets, appprojects, argocdexports, notificationsconfigurations]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - applications.argoproj.io
  - applicationsets.argoproj.io
  - appprojects.argoproj.io
  - argocdexports.argoproj.io
  - argocds.argoproj.io
  - gitopsservices.pipelines.openshift.io
  - notificationsconfigurations.argoproj.io
  verbs: [delete]
# With no operator to serve it, the first CRD's conversion webhook keeps OLM from installing one.
# The second CRD gets the Policy framework's label.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [argocds.argoproj.io, gitopscompliances.gitops.open-cluster-management.io]
  verbs: [patch]
# RBAC cannot limit create by name.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-gitops-info]
  verbs: [list, watch, patch, delete]
# Node placement restarts the workloads of the Argo CD namespace. Health reads them, and the operator's.
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [list, watch, patch]
- apiGroups: ["", config.openshift.io]
  resources: [nodes, schedulers]
  verbs: [list, watch]
# Health reads the pods of that namespace and the operator's, and a move those of the nodes that it needs.
# Only a pod of Argo CD's namespace that has no node, or has failed on a wrong one, is ever deleted.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, delete]
# Tolerations and the ApplicationSet policy go through the operator's own objects. After an upgrade, a rollout's
# check has each Application refreshed.
- apiGroups: [argoproj.io]
  resources: [argocds, applications]
  verbs: [list, watch, patch]
- apiGroups: [pipelines.openshift.io]
  resources: [gitopsservices]
  resourceNames: [cluster]
  verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gitops-policy-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gitops-policy-agent
subjects:
- kind: ServiceAccount
  name: gitops-policy-agent
  namespace: open-cluster-management-agent-addon
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-policy-agent
  namespace: open-cluster-management-agent-addon
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [gitops-policy-agent]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gitops-policy-agent
  namespace: open-cluster-management-agent-addon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gitops-policy-agent
subjects:
- kind: ServiceAccount
  name: gitops-policy-agent
  namespace: open-cluster-management-agent-addon
---
# OCM's work agent has no rights on a custom resource until a role like this one gives them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-policy-work
  labels:
    open-cluster-management.io/aggregate-to-work: "true"
rules:
- apiGroups: [gitops.open-cluster-management.io]
  resources: [gitopsinstalls]
  verbs: [get, list, watch, create, update, patch, delete]
