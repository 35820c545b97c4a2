# The relay has no rights beyond these and create-keys.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-identify-cluster
rules:
  # This Namespace's uid names the cluster, so that a log is never used with another.
  - apiGroups: ['']
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: synclog-identify-cluster
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: synclog-identify-cluster }
subjects:
  - { kind: ServiceAccount, name: synclog-api }
  - { kind: ServiceAccount, name: synclog-watcher }
  - { kind: ServiceAccount, name: synclog-relay }
  - { kind: ServiceAccount, name: synclog-worker }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: synclog-read-keys
rules:
  - apiGroups: ['']
    resources: [secrets]
    # The second holds the keys for a moment during a rotation.
    resourceNames: [synclog-keys, synclog-keys-next]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: synclog-read-keys
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: synclog-read-keys }
subjects:
  - { kind: ServiceAccount, name: synclog-api }
  - { kind: ServiceAccount, name: synclog-watcher }
  - { kind: ServiceAccount, name: synclog-relay }
  - { kind: ServiceAccount, name: synclog-worker }
