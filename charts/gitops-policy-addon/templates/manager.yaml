{{- $certSecret := and .Values.metrics.enabled (include "gitops.metricsCertificate" . | fromYaml).secret -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitops-policy-manager
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.manager.replicas }}
  selector:
    matchLabels:
      {{- include "gitops.managerSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gitops.managerSelector" . | nindent 8 }}
    spec:
      serviceAccountName: gitops-policy-manager
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: {{ include "gitops.image" . | quote }}
          imagePullPolicy: {{ .Values.manager.imagePullPolicy }}
          command: [/manager]
          args:
            - --namespace={{ .Release.Namespace }}
            - --agent-image={{ include "gitops.image" . }}
            - --leader-elect
            - --health-probe-bind-address=:8081
            {{- if .Values.metrics.enabled }}
            - --metrics-bind-address=:8443
            {{- end }}
            {{- if $certSecret }}
            - --metrics-cert-dir=/etc/metrics-tls
            {{- end }}
            {{- range concat (include "gitops.objectFlags" .Values.objects | fromYamlArray) (.Values.manager.extraArgs | default list) }}
            - {{ . | quote }}
            {{- end }}
          ports:
            - name: health
              containerPort: 8081
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: 8443
            {{- end }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            initialDelaySeconds: 15
            periodSeconds: 20
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
          {{- with .Values.manager.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      {{- with $certSecret }}
          volumeMounts:
            - name: metrics-tls
              mountPath: /etc/metrics-tls
              readOnly: true
      volumes:
        - name: metrics-tls
          secret:
            secretName: {{ . | quote }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "gitops.managerSelector" . | nindent 14 }}
      {{- with .Values.manager.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.manager.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.manager.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
