apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-world
data:
  index.html: Hello, world.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello-world
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: hello-world}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hello-world}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: nginxinc/nginx-unprivileged:1.28-alpine
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /, port: http}
          resources:
            requests: {cpu: 5m, memory: 16Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: page, mountPath: /usr/share/nginx/html, readOnly: true}
      volumes:
        - name: page
          configMap: {name: hello-world}
---
apiVersion: v1
kind: Service
metadata:
  name: hello-world
spec:
  selector: {app.kubernetes.io/name: hello-world}
  ports:
    - {name: http, port: 80, targetPort: http}
