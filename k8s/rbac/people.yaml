# Roles to bind people to: with a RoleBinding for the Applications of one namespace, or a ClusterRoleBinding for all.

# Sees applications, with their history, operations and events.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-viewer
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [get, list, watch]
---
# Also syncs them, but cannot edit them. The verb `sync` means nothing to Kubernetes: only synclog asks for it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-syncer
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch, sync]
---
# Sees applications, and reads the logs of their pods. Only synclog asks for the subresource `logs`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-log-reader
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications/logs]
    verbs: [get]
---
# Sees applications and projects, and changes nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-auditor
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
---
# An auditor who may also erase blobs. It takes effect only where it is bound in the control namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-redactor
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [redact]
---
# An auditor who may also rotate the keys. It takes effect only where it is bound in the control namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synclog-key-rotator
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [rotate]
