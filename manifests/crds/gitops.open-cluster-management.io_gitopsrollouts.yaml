---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: gitopsrollouts.gitops.open-cluster-management.io
spec:
  group: gitops.open-cluster-management.io
  names:
    kind: GitOpsRollout
    listKind: GitOpsRolloutList
    plural: gitopsrollouts
    singular: gitopsrollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .spec.run.versions[0].version
      name: Version
      type: string
    - jsonPath: .spec.outcome
      name: Outcome
      type: string
    - jsonPath: .spec.started
      name: Started
      type: date
    - jsonPath: .spec.ended
      name: Ended
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          GitOpsRollout is the record of one run of a policy's rollout. Only the manager writes it, in the policy's
          namespace. It has no status, so that any backup has all of it, and it outlasts its policy.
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
            description: Spec is the record.
            properties:
              approvals:
                description: Approvals are the run's sign-offs and the approvals of
                  its versions, including any that were deleted later.
                items:
                  description: RunApproval is an approval in the record of a run.
                  properties:
                    approvedBy:
                      description: ApprovedBy is the user that it names.
                      type: string
                    deleted:
                      description: Deleted means that it was deleted before the run
                        had ended.
                      type: boolean
                    identity:
                      description: Identity says whether the API server checked that
                        name.
                      enum:
                      - Verified
                      - Unverified
                      type: string
                    name:
                      description: Name of the GitOpsApproval.
                      type: string
                    overrideFreezes:
                      description: OverrideFreezes are the freezes that it overrides.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    reason:
                      description: Reason is the one that it gives.
                      type: string
                    stage:
                      description: Stage is the stage that it signs off, if any.
                      type: string
                    time:
                      description: Time is when it was created.
                      format: date-time
                      type: string
                    version:
                      description: Version is the version that it approves, if any.
                      type: string
                  required:
                  - approvedBy
                  - identity
                  - name
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              changes:
                description: |-
                  Changes lists up to 32 of the fields in which the policy, or the agent image, differed from the last rollout
                  that completed.
                items:
                  description: FieldChange is a field with its values before and after
                    a change, as JSON that is cut at 128 bytes.
                  properties:
                    from:
                      description: From is absent if the field was added.
                      type: string
                    path:
                      description: Path of the field.
                      type: string
                    to:
                      description: To is absent if the field was removed.
                      type: string
                  required:
                  - path
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              clusters:
                description: Clusters counts the policy's clusters at the last event.
                properties:
                  done:
                    description: Done is the number of all the others.
                    format: int32
                    type: integer
                  failed:
                    description: Failed is the number that have failed in this rollout.
                    format: int32
                    type: integer
                  inProgress:
                    description: 'InProgress is the number that hold a slot: they
                      were admitted, and have neither succeeded nor failed.'
                    format: int32
                    type: integer
                  waiting:
                    description: Waiting is the number of clusters that wait for their
                      turn or their maintenance window.
                    format: int32
                    type: integer
                required:
                - done
                - failed
                - inProgress
                - waiting
                type: object
              ended:
                description: Ended is when it completed, or was superseded or abandoned.
                format: date-time
                type: string
              events:
                description: 'Events is what happened, oldest first: the first 16
                  events and the last 48.'
                items:
                  description: RolloutEvent is one thing that happened in a run.
                  properties:
                    message:
                      description: Message has the details.
                      type: string
                    reason:
                      description: Reason says what happened, in one word.
                      type: string
                    time:
                      description: Time is when the manager saw it.
                      format: date-time
                      type: string
                  required:
                  - reason
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              moreChanges:
                description: MoreChanges is the number of changes that are not listed.
                format: int32
                type: integer
              moreEvents:
                description: MoreEvents is the number of events that were left out
                  between those.
                format: int32
                type: integer
              outcome:
                description: |-
                  Outcome is Progressing, Paused, Halted, Complete, Superseded by a later run, or Abandoned when the policy
                  lost its rollout.
                type: string
              policy:
                description: Policy is the name of the GitOpsPolicy.
                type: string
              run:
                description: Run identifies the run, and has the versions that it
                  upgrades to.
                properties:
                  complete:
                    description: Complete means that the run has reached all the clusters
                      that it waits for.
                    type: boolean
                  digest:
                    description: Digest is that of the policy's settings, its approved
                      versions and the agent image.
                    type: string
                  name:
                    description: Name is that of the run's GitOpsRollout.
                    type: string
                  number:
                    description: Number counts the policy's runs.
                    format: int64
                    type: integer
                  passedStages:
                    description: PassedStages have taken the change and soaked.
                    items:
                      description: PassedStage is a stage that has taken a run's change
                        and soaked.
                      properties:
                        name:
                          description: Name of the stage.
                          type: string
                        versions:
                          description: Versions are the highest that its clusters
                            soaked on.
                          items:
                            description: TrackVersion is a version in a track.
                            properties:
                              channel:
                                description: Channel is empty if the policy names
                                  none.
                                type: string
                              package:
                                description: Package is the OLM package.
                                type: string
                              version:
                                description: Version of the operator.
                                type: string
                            required:
                            - package
                            - version
                            type: object
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  versions:
                    description: Versions are the highest that the run upgrades clusters
                      to.
                    items:
                      description: TrackVersion is a version in a track.
                      properties:
                        channel:
                          description: Channel is empty if the policy names none.
                          type: string
                        package:
                          description: Package is the OLM package.
                          type: string
                        version:
                          description: Version of the operator.
                          type: string
                      required:
                      - package
                      - version
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - digest
                - name
                - number
                type: object
              stages:
                description: Stages are the policy's stages at the last event.
                items:
                  description: StageStatus is the state of one stage of a rollout.
                  properties:
                    done:
                      description: Done is the number of all the others.
                      format: int32
                      type: integer
                    failed:
                      description: Failed is the number that have failed in this rollout.
                      format: int32
                      type: integer
                    inProgress:
                      description: 'InProgress is the number that hold a slot: they
                        were admitted, and have neither succeeded nor failed.'
                      format: int32
                      type: integer
                    name:
                      description: Name of the stage.
                      type: string
                    signedOffBy:
                      description: SignedOffBy is the user who has signed the stage
                        off in the present run.
                      type: string
                    soakEnds:
                      description: SoakEnds is when the next stage may begin. It is
                        set while the state is Soaking.
                      format: date-time
                      type: string
                    state:
                      description: State is Waiting, WaitingForSignOff, Progressing,
                        Soaking, Failed or Done.
                      type: string
                    waiting:
                      description: Waiting is the number of clusters that wait for
                        their turn or their maintenance window.
                      format: int32
                      type: integer
                  required:
                  - done
                  - failed
                  - inProgress
                  - name
                  - state
                  - waiting
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              started:
                description: Started is when the run began.
                format: date-time
                type: string
            required:
            - clusters
            - outcome
            - policy
            - run
            - started
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
