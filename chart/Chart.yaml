apiVersion: v2
name: synclog
description: A GitOps sync service that runs Argo CD Applications and keeps every step in an append-only log
type: application
version: 0.1.0
appVersion: 0.1.0
# For the disruption budgets' unhealthyPodEvictionPolicy.
kubeVersion: '>=1.27.0-0'
