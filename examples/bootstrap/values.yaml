# Chart values that take each cluster of the set "dev" from nothing to a working Argo CD: the operator, cluster rights,
# settings, a team's instance, and an Application that syncs the folder "repository" beside this file.
installStrategy: Placements
objects:
  # This list replaces the default one. With an RBAC kind in it, a policy may grant anyone any right on its clusters.
  allowedKinds:
    - ConfigMap
    - Namespace
    - CatalogSource.operators.coreos.com
    - ClusterAutoscaler.autoscaling.openshift.io
    - ArgoCD.argoproj.io
    - AppProject.argoproj.io
    - Application.argoproj.io
    - ApplicationSet.argoproj.io
    - ClusterRole.rbac.authorization.k8s.io
    - ClusterRoleBinding.rbac.authorization.k8s.io
    - Role.rbac.authorization.k8s.io
    - RoleBinding.rbac.authorization.k8s.io
environments:
  - name: dev
    policy:
      remediationAction: enforce
      operator:
        channel: latest
        upgradeApproval: Automatic
      clusterInfo:
        data:
          openshiftVersion: '{{hub fromClusterClaim "version.openshift.io" hub}}'
      additionalArgoCDs:
        - name: team-a
          namespace: team-a
          applicationSet: {policy: create-update}
      objects:
        items:
          # What Argo CD may manage, beyond what the operator grants. For everything, bind cluster-admin instead.
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRole
            metadata: {name: gitops-bootstrap}
            rules:
              - {apiGroups: [""], resources: [resourcequotas], verbs: ["*"]}
              - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: ["*"]}
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRoleBinding
            metadata: {name: gitops-bootstrap}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gitops-bootstrap}
            subjects:
              - {kind: ServiceAccount, name: openshift-gitops-argocd-application-controller, namespace: openshift-gitops}

          # Settings for the instance that the operator creates.
          - apiVersion: argoproj.io/v1beta1
            kind: ArgoCD
            metadata: {name: openshift-gitops, namespace: openshift-gitops}
            spec:
              banner: {content: "{{hub .ManagedClusterName hub}}"}
              server:
                host: >-
                  argocd.{{hub fromClusterClaim "consoleurl.cluster.open-cluster-management.io"
                  | trimPrefix "https://console-openshift-console." hub}}

          # A team's own instance, which manages only its namespace.
          - apiVersion: v1
            kind: Namespace
            metadata: {name: team-a}
          - apiVersion: argoproj.io/v1beta1
            kind: ArgoCD
            metadata: {name: team-a, namespace: team-a}
            spec:
              applicationSet: {}
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: Role
            metadata: {name: application-author, namespace: team-a}
            rules:
              - {apiGroups: [argoproj.io], resources: [applications, applicationsets], verbs: ["*"]}
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            metadata: {name: application-author, namespace: team-a}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: application-author}
            subjects:
              - {kind: Group, name: team-a}

          # Everything else comes from Git.
          - apiVersion: argoproj.io/v1alpha1
            kind: Application
            metadata: {name: cluster-bootstrap, namespace: openshift-gitops}
            spec:
              project: default
              source: {repoURL: https://git.example.com/platform/fleet.git, targetRevision: bootstrap, path: .}
              destination: {server: https://kubernetes.default.svc}
              syncPolicy:
                automated: {selfHeal: true}
                retry: {limit: -1, backoff: {duration: 5s, factor: 2, maxDuration: 3m}}
