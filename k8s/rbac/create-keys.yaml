# Whichever process starts first makes the Secret `synclog-keys`. RBAC cannot limit `create` to one name, and a role
# that may also read Secrets could make itself a token of the worker's. Leave this file out once the keys exist.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: synclog-create-keys
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: synclog-create-keys
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: synclog-create-keys }
subjects:
  - { kind: ServiceAccount, name: synclog-api }
  - { kind: ServiceAccount, name: synclog-watcher }
  - { kind: ServiceAccount, name: synclog-relay }
  - { kind: ServiceAccount, name: synclog-worker }
