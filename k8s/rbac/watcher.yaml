apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-watcher
rules:
  # An Application can manage any kind.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list, watch]
  # Status and finalizers, and clearing `operation` and the refresh annotation.
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, applicationsets/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: synclog-watcher
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: synclog-watcher }
subjects:
  - { kind: ServiceAccount, name: synclog-watcher }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: synclog-watcher
rules:
  # A missing `default` project is created.
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: synclog-watcher
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: synclog-watcher }
subjects:
  - { kind: ServiceAccount, name: synclog-watcher }
