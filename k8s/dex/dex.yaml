apiVersion: v1
kind: ServiceAccount
metadata:
  name: synclog-dex
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: synclog-dex
rules:
  # dex.config, and the Secrets that it refers to.
  - apiGroups: ['']
    resources: [configmaps, secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: synclog-dex
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: synclog-dex }
subjects:
  - { kind: ServiceAccount, name: synclog-dex }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: synclog-dex
spec:
  # Dex keeps its keys and refresh tokens in memory, so there must never be two.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/component: dex
  template:
    metadata:
      labels:
        app.kubernetes.io/component: dex
    spec:
      serviceAccountName: synclog-dex
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: copy-dex
          image: dex
          command: [cp, /usr/local/bin/dex, /tmp/dex]
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      containers:
        - name: synclog
          image: synclog
          args: [dex, --dex-program=/tmp/dex, --host=0.0.0.0, --port=8080]
          env:
            - name: SYNCLOG_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            tcpSocket: { port: http }
          resources:
            requests: { cpu: 10m, memory: 192Mi }
            limits: { memory: 512Mi }
          securityContext: *restricted
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: synclog-dex
spec:
  selector:
    app.kubernetes.io/component: dex
  ports:
    - name: http
      port: 8080
      targetPort: http
---
# It speaks plain HTTP, and only the API has a reason to reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: synclog-dex
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/component: dex
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/component: api
