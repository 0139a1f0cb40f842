---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: gitopsapprovals.gitops.open-cluster-management.io
spec:
  group: gitops.open-cluster-management.io
  names:
    kind: GitOpsApproval
    listKind: GitOpsApprovalList
    plural: gitopsapprovals
    singular: gitopsapproval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .spec.rollout
      name: Rollout
      type: string
    - jsonPath: .spec.stage
      name: Stage
      type: string
    - jsonPath: .spec.approvedBy
      name: Approved By
      type: string
    - jsonPath: .status.identity
      name: Identity
      type: string
    - jsonPath: .status.conditions[?(@.type=="Effective")].reason
      name: State
      type: string
    - jsonPath: .spec.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          GitOpsApproval is a person's approval of a version, or sign-off of a stage, for one GitOpsPolicy in the same
          namespace. It cannot be edited. Deleting it stops the clusters that have not begun.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what was approved, and by whom.
            properties:
              approvedBy:
                description: ApprovedBy is the user who creates the approval, as kubectl
                  auth whoami prints it.
                maxLength: 320
                minLength: 1
                type: string
              overrideFreezes:
                description: OverrideFreezes names the policy's freezes that do not
                  hold back the approved change.
                items:
                  maxLength: 63
                  type: string
                maxItems: 8
                type: array
                x-kubernetes-list-type: set
              policy:
                description: Policy is the name of the GitOpsPolicy.
                maxLength: 253
                minLength: 1
                type: string
              reason:
                description: Reason is free text for the record, such as a ticket's
                  number.
                maxLength: 256
                type: string
              recordOnly:
                description: |-
                  RecordOnly means that the policy's maxVersion does the approving, and this only says who decided that. It lets no
                  cluster upgrade, so setting upgradeApproval to None still stops them. The plugin sets it for an Automatic policy.
                type: boolean
              rollout:
                description: Rollout is the name of the GitOpsRollout whose stage
                  is signed off.
                maxLength: 253
                minLength: 1
                type: string
              stage:
                description: Stage is the name of that stage.
                maxLength: 63
                minLength: 1
                type: string
              version:
                description: |-
                  Version is the operator version that the clusters may upgrade to, such as 1.21.4. It includes Red Hat's
                  rebuilds of that version. It never widens the policy's versions, maxVersion or channel.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a full version such as 1.21.4
                  rule: self.matches('^v?[0-9]+[.][0-9]+[.][0-9]+([-+].+)?$')
            required:
            - approvedBy
            - policy
            type: object
            x-kubernetes-validations:
            - message: 'an approval cannot be edited: delete it, and create another'
              rule: self == oldSelf
            - message: set either version, or both rollout and stage
              rule: 'has(self.version) ? !has(self.rollout) && !has(self.stage) :
                has(self.rollout) && has(self.stage)'
          status:
            description: Status is the manager's verdict. A rollout admits no cluster
              while an approval of its policy has none.
            properties:
              conditions:
                description: Conditions has Effective, which says why an approval
                  lets no cluster do anything, if it does not.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              identity:
                description: Identity is Verified if the hub's ValidatingAdmissionPolicy
                  checked approvedBy, and otherwise Unverified.
                enum:
                - Verified
                - Unverified
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
