---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: gitopscompliances.gitops.open-cluster-management.io
spec:
  group: gitops.open-cluster-management.io
  names:
    kind: GitOpsCompliance
    listKind: GitOpsComplianceList
    plural: gitopscompliances
    singular: gitopscompliance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.require
      name: Require
      type: string
    - jsonPath: .status.compliant
      name: Compliant
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          GitOpsCompliance is a template of OCM's Policy framework. Put it in a Policy's policy-templates, and
          the cluster's agent reports on it. It changes nothing on the cluster, and neither does deleting it.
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
            description: Spec says what to report on.
            properties:
              remediationAction:
                description: RemediationAction has no effect. The Policy framework
                  writes its Policy's value here.
                enum:
                - inform
                - enforce
                - Inform
                - Enforce
                - InformOnly
                type: string
              require:
                description: |-
                  Require is Ready (the default) or Installed. Ready is Compliant while the cluster is as its
                  GitOpsPolicy asks. Installed is Compliant from the operator's first start until its removal, so
                  other Policies can depend on it.
                enum:
                - Ready
                - Installed
                type: string
              severity:
                description: Severity is shown in ACM's Governance view.
                enum:
                - low
                - medium
                - high
                - critical
                - Low
                - Medium
                - High
                - Critical
                type: string
            type: object
          status:
            description: Status is the agent's report.
            properties:
              compliant:
                description: Compliant is Compliant, NonCompliant or Pending.
                enum:
                - Compliant
                - NonCompliant
                - Pending
                - Unknown
                type: string
              history:
                description: History has the last 10 messages, newest first. The framework
                  takes the Policy's state from the newest.
                items:
                  description: ComplianceEvent is one entry of a GitOpsCompliance's
                    history.
                  properties:
                    lastTimestamp:
                      description: LastTimestamp is when the agent reported it.
                      format: date-time
                      type: string
                    message:
                      description: Message is the state, a semicolon, the cause and
                        the fix.
                      type: string
                  required:
                  - lastTimestamp
                  - message
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
              reason:
                description: Reason is the cause, in one word.
                type: string
              relatedObjects:
                description: RelatedObjects are the objects that the state rests on.
                items:
                  description: RelatedObject is the state of one object on the cluster.
                  properties:
                    compliant:
                      description: Compliant is Compliant, NonCompliant or Pending.
                      enum:
                      - Compliant
                      - NonCompliant
                      - Pending
                      - Unknown
                      type: string
                    object:
                      description: Object names it.
                      properties:
                        apiVersion:
                          description: APIVersion of the object.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        metadata:
                          description: Metadata has its name and namespace.
                          properties:
                            name:
                              description: Name of the object.
                              type: string
                            namespace:
                              description: Namespace of the object, if its kind has
                                one.
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - apiVersion
                      - kind
                      - metadata
                      type: object
                    properties:
                      description: Properties is set while the object differs from
                        the policy.
                      properties:
                        diff:
                          description: |-
                            Diff has a line for each write that enforcing would make. It names the fields that differ, and
                            leaves out the values of an extra object and of the Subscription's config.
                          type: string
                      type: object
                    reason:
                      description: Reason describes its state.
                      type: string
                  required:
                  - compliant
                  - object
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
