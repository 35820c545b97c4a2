# A hook runs anew in each sync. This one comes after the store and before the shop; if it fails, the shop is not changed.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    argocd.argoproj.io/sync-wave: '1'
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: valkey/valkey:8-alpine
          command: [valkey-cli, -h, store, SET, schema-version, '2']
