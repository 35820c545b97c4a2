apiVersion: v1
kind: ServiceAccount
metadata:
  name: synclog-worker
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: synclog-worker
spec:
  # The autoscaler below sets the replicas.
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      serviceAccountName: synclog-worker
      containers:
        - name: synclog
          args: [serve, --roles=worker]
          resources:
            requests: { cpu: 500m, memory: 384Mi }
            limits: { memory: 2Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: synclog-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: synclog-worker
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: synclog-worker
  minReplicas: 2
  # Workers beyond the topic's 64 partitions would be idle.
  maxReplicas: 16
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  behavior:
    # Each change in their number makes Kafka rebalance, which pauses every worker for a moment.
    scaleDown:
      stabilizationWindowSeconds: 600
