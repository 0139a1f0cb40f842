apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitops-policy-agent
  namespace: open-cluster-management-agent-addon
  labels:
    app.kubernetes.io/name: gitops-policy-agent
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: gitops-policy-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gitops-policy-agent
    spec:
      serviceAccountName: gitops-policy-agent
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: agent
        image: gitops-policy-addon:dev
        command: [/agent]
        args:
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8443
        - --leader-elect
        - --leader-election-namespace=$(POD_NAMESPACE)
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - {name: metrics, containerPort: 8443}
        livenessProbe:
          httpGet: {path: /healthz, port: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: 8081}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
