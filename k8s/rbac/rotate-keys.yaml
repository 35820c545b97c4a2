# For `synclog keys rotate`. The Secret `synclog-keys` is immutable, so the API role makes it anew. RBAC cannot limit
# `create` to one name: see create-keys.yaml. Leave this file out, and apply it only while you rotate, to withhold that.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: synclog-rotate-keys
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [synclog-keys, synclog-keys-next]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: synclog-rotate-keys
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: synclog-rotate-keys }
subjects:
  - { kind: ServiceAccount, name: synclog-api }
