apiVersion: v1
kind: ServiceAccount
metadata:
  name: synclog-watcher
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: synclog-watcher
spec:
  # They share the applications and clusters, and either can take all of them.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: watcher
  template:
    metadata:
      labels:
        app.kubernetes.io/component: watcher
    spec:
      serviceAccountName: synclog-watcher
      containers:
        - name: synclog
          args: [serve, --roles=watcher]
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: synclog-watcher
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: watcher
