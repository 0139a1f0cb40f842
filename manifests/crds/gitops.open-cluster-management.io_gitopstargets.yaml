---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: gitopstargets.gitops.open-cluster-management.io
spec:
  group: gitops.open-cluster-management.io
  names:
    kind: GitOpsTarget
    listKind: GitOpsTargetList
    plural: gitopstargets
    singular: gitopstarget
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.policy.name
      name: Policy
      type: string
    - jsonPath: .status.compliant
      name: Compliant
      type: string
    - jsonPath: .status.installedVersion
      name: Installed
      type: string
    - jsonPath: .status.offeredVersion
      name: Offered
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          GitOpsTarget records what one cluster was given and what it answered. It lives in the
          cluster's namespace on the hub, and only the manager writes it.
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
            description: Spec is what the cluster was given.
            properties:
              install:
                description: Install is the spec of the cluster's GitOpsInstall. It
                  is absent until the cluster is given one.
                properties:
                  argoCD:
                    description: ArgoCD names the Argo CD instance that the policy
                      is about.
                    properties:
                      name:
                        description: Name of the ArgoCD object. Defaults to openshift-gitops.
                        maxLength: 1024
                        type: string
                      namespace:
                        description: Namespace of the ArgoCD object. Defaults to openshift-gitops.
                        maxLength: 1024
                        type: string
                    type: object
                  clusterInfo:
                    description: ClusterInfo is the content of the cluster-gitops-info
                      ConfigMap.
                    properties:
                      apiServerURL:
                        description: APIServerURL is the first URL in the ManagedCluster's
                          client configs.
                        type: string
                      clusterName:
                        description: ClusterName is the name of the ManagedCluster.
                        type: string
                      data:
                        additionalProperties:
                          type: string
                        description: Data holds more keys for the ConfigMap.
                        maxProperties: 256
                        type: object
                        x-kubernetes-validations:
                        - message: the keys clusterName, apiServerURL and environment
                            are reserved
                          rule: '!(''clusterName'' in self) && !(''apiServerURL''
                            in self) && !(''environment'' in self)'
                      environment:
                        description: Environment defaults to the name of the cluster's
                          ManagedClusterSet.
                        maxLength: 1024
                        type: string
                    type: object
                  nodePlacement:
                    description: |-
                      NodePlacement puts the pods of the Argo CD namespace on certain nodes. When it is removed,
                      what was there before is put back.
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector holds the labels that a node must
                          have, on top of runOnInfra.
                        maxProperties: 32
                        type: object
                      runOnInfra:
                        description: RunOnInfra selects the nodes labelled node-role.kubernetes.io/infra.
                        type: boolean
                    type: object
                  operator:
                    description: Operator describes the OLM install of the GitOps
                      operator.
                    properties:
                      acknowledge:
                        description: Acknowledge lists the side effects that the agent
                          may cause.
                        items:
                          description: SideEffect is a consequence of enforcing that
                            needs the admin's consent.
                          enum:
                          - SharedNamespace
                          type: string
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: set
                      channel:
                        description: |-
                          Channel to follow. When unset, a first install takes the catalog's default channel, and an
                          existing Subscription keeps its own.
                        maxLength: 1024
                        type: string
                      installPlanApproval:
                        description: |-
                          InstallPlanApproval is refused: use upgradeApproval. The field exists so that the API server
                          can say so instead of dropping it.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: 'installPlanApproval is not supported: set upgradeApproval
                            to Automatic, or to None for what OLM calls Manual'
                          rule: "false"
                      maxVersion:
                        description: 'MaxVersion is a ceiling: upgrades go up to this
                          version, hop by hop, and never past it.'
                        maxLength: 1024
                        type: string
                      namespace:
                        description: |-
                          Namespace is where a first install goes. Defaults to openshift-gitops-operator. An install
                          that already exists is adopted where it is.
                        maxLength: 1024
                        type: string
                      package:
                        description: Package is the OLM package. Defaults to openshift-gitops-operator.
                        maxLength: 1024
                        type: string
                      source:
                        description: |-
                          Source is the name of the CatalogSource. When unset, a first install takes the catalog that
                          has the package, else redhat-operators, and an existing Subscription keeps its own.
                        maxLength: 1024
                        type: string
                      sourceNamespace:
                        description: |-
                          SourceNamespace is the namespace of the CatalogSource. When unset, it is found like source,
                          else it is openshift-marketplace.
                        maxLength: 1024
                        type: string
                      startingCSV:
                        description: |-
                          StartingCSV is the ClusterServiceVersion of a first install. It counts as listed in versions.
                          When unset, a first install takes the highest allowed version.
                        maxLength: 1024
                        type: string
                      upgradeApproval:
                        description: |-
                          UpgradeApproval is None (the default) to hold every upgrade, or Automatic to approve those
                          that versions and maxVersion allow. It has no bearing on the first install.
                        enum:
                        - None
                        - Automatic
                        type: string
                      versions:
                        description: |-
                          Versions is an allow list of ClusterServiceVersion names, versions and ranges such as
                          ">=1.14.0 <1.15.0". When it is absent, any version is allowed.
                        items:
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: an entry of versions must not be blank; leave
                              versions out to allow any version
                            rule: self.trim() != ''
                        maxItems: 128
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  remediationAction:
                    description: |-
                      RemediationAction is inform (the default) to change nothing and report what enforce would
                      do, or enforce.
                    enum:
                    - inform
                    - enforce
                    - Inform
                    - Enforce
                    type: string
                  revision:
                    description: Revision is the hub's digest of the rest of this
                      spec. The agent echoes it in status.
                    maxLength: 64
                    type: string
                  severity:
                    description: Severity says how much it matters when a cluster
                      does not comply.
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
              policy:
                description: Policy is the policy that the cluster follows.
                properties:
                  name:
                    description: Name of the policy.
                    type: string
                  namespace:
                    description: Namespace of the policy.
                    type: string
                required:
                - name
                - namespace
                type: object
            type: object
          status:
            description: Status is what the cluster answered.
            properties:
              compliant:
                description: Compliant is Unknown while the cluster is offline, its
                  agent is down or its report is stale.
                enum:
                - Compliant
                - NonCompliant
                - Pending
                - Unknown
                type: string
              conditions:
                description: Conditions holds the hub's conditions and the agent's.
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
              installedVersion:
                description: InstalledVersion is the version of the operator that
                  the cluster last reported.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  is about.
                format: int64
                type: integer
              offeredVersion:
                description: OfferedVersion is the version that OLM would install
                  next.
                type: string
              revision:
                description: Revision is the revision that the cluster last reported
                  on.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
