apiVersion: v1
kind: ServiceAccount
metadata:
  name: synclog-relay
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: synclog-relay
spec:
  # One is active, and the other stands by.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: relay
  template:
    metadata:
      labels:
        app.kubernetes.io/component: relay
    spec:
      serviceAccountName: synclog-relay
      containers:
        - name: synclog
          args: [serve, --roles=relay]
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 512Mi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: synclog-relay
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: relay
