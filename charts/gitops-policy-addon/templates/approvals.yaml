# Bind this role in a policy's namespace to whoever may approve. It is aggregated into no other role, so the right
# to edit a policy does not bring it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-policy-approver
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
rules:
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopsapprovals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopspolicies, gitopsrollouts]
    verbs: [get, list, watch]
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gitops-policy-approver
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # The CRD refuses every edit of the spec.
      - apiGroups: [gitops.open-cluster-management.io]
        apiVersions: ["*"]
        resources: [gitopsapprovals]
        operations: [CREATE]
  validations:
    # The manager records a restored approval as unverified.
    - expression: >-
        object.spec.approvedBy == request.userInfo.username ||
        request.userInfo.username in {{ toJson .Values.approvals.restoreUsers }} &&
        has(object.metadata.labels) && 'velero.io/restore-name' in object.metadata.labels
      messageExpression: "'spec.approvedBy must be the user who creates the approval, which is ' + request.userInfo.username"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gitops-policy-approver
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
spec:
  policyName: gitops-policy-approver
  validationActions: [Deny]
{{- end }}
