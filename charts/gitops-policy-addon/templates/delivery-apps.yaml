{{- $argoCD := .Values.hubArgoCD }}
{{- range include "gitops.delivered" (dict "root" . "part" "apps") | fromYamlArray }}
{{- $name := printf "gitops-apps-%s" .name }}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: {{ $name }}
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  clusterSets:
    - {{ .clusterSet | quote }}
  {{- if not .apps.includeHub }}
  # ACM registers the hub under an external address, which the project cannot tell from another cluster's.
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchExpressions:
            - {key: local-cluster, operator: NotIn, values: ["true"]}
  {{- end }}
  tolerations:
    {{- include "gitops.placementTolerations" . | nindent 4 }}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: {{ $name }}
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  description: The apps that are pushed to the clusters of {{ .name }}.
  sourceRepos:
    - {{ .repoURL | quote }}
  # The Placement picks the clusters and Git names the namespaces, so a project can only exclude some.
  destinations:
    - server: "!https://kubernetes.default.svc"
      namespace: "*"
    {{- range list "openshift-*" "kube-*" "open-cluster-management*" }}
    - server: "*"
      namespace: "!{{ . }}"
    {{- end }}
  namespaceResourceWhitelist:
    {{- include "gitops.projectKinds" .apps.namespacedKinds | nindent 4 }}
  clusterResourceWhitelist:
    {{- include "gitops.projectKinds" .apps.clusterKinds | nindent 4 }}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: {{ $name }}
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
  {{- if has .apps.applicationsSync (list "create-only" "create-update") }}
  # Lets the controller release the Applications before they would be garbage-collected with the set.
  finalizers:
    - resources-finalizer.argocd.argoproj.io
  {{- end }}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  {{- $empty := `{metadata: {}, spec: {destination: {}, project: ""}}` }}
  # The controller adds the empty templates whenever it writes this object, as after a webhook. If they were
  # missing here, it would then own this list, and the next server-side apply of the chart would conflict.
  generators:
    - matrix:
        template: {{ $empty }}
        generators:
          - git:
              template: {{ $empty }}
              repoURL: {{ .repoURL | quote }}
              revision: {{ .revision | quote }}
              directories:
                - path: {{ printf "%s/*" .apps.path | quote }}
          - clusterDecisionResource:
              template: {{ $empty }}
              configMapRef: ocm-placement-generator
              labelSelector:
                matchLabels:
                  cluster.open-cluster-management.io/placement: {{ $name }}
              requeueAfterSeconds: 180
  syncPolicy:
    preserveResourcesOnDeletion: {{ .apps.preserveResourcesOnDeletion | default false }}
    {{- with .apps.applicationsSync }}
    applicationsSync: {{ . }}
    {{- end }}
  template:
    metadata:
      name: {{ printf "%s-{{ .name }}-{{ .path.basenameNormalized }}" .name | quote }}
    spec:
      project: {{ $name }}
      source:
        repoURL: {{ .repoURL | quote }}
        targetRevision: {{ .revision | quote }}
        path: {{ quote "{{ .path.path }}" }}
      destination:
        server: {{ quote "{{ .server }}" }}
        namespace: {{ quote "{{ .path.basenameNormalized }}" }}
      syncPolicy:
        syncOptions:
          - CreateNamespace={{ has "Namespace" (.apps.clusterKinds | default list) }}
        {{- if .autoSync }}
        automated:
          prune: true
          selfHeal: true
        {{- if include "gitops.argoCDRefreshesRetries" $ }}
        # An app's namespace comes with the policy, which can be hours later. By default Argo CD gives up after five retries.
        retry:
          limit: -1
          refresh: true
          backoff: {duration: 5s, factor: 2, maxDuration: 1m}
        {{- end }}
        {{- end }}
{{- end }}
