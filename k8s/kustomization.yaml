# Before applying this:
#   1. Make the namespace. It is not listed here, because deleting it would delete the Applications in it.
#   2. Apply crds/, unless the cluster has Argo CD's CRDs.
#   3. Make the Secret `synclog-env` there, with SYNCLOG_DATABASE_URL, SYNCLOG_KAFKA_BROKERS and any other
#      setting that is secret.
#   4. Build the Dockerfile, push the image, and name it under `images`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: argocd

images:
  - name: synclog
    newName: synclog
    newTag: 0.1.0

labels:
  - pairs:
      app.kubernetes.io/name: synclog
      app.kubernetes.io/part-of: synclog
    includeSelectors: true

# Every flag of `synclog serve` has a variable. Changing one here restarts the pods.
configMapGenerator:
  - name: synclog-settings
    literals:
      - SYNCLOG_HOST=0.0.0.0
      - SYNCLOG_CACHE_DIR=/var/cache/synclog

resources:
  - api.yaml
  - watcher.yaml
  - relay.yaml
  - worker.yaml
  - rbac/every-role.yaml
  - rbac/create-keys.yaml
  - rbac/rotate-keys.yaml
  - rbac/api.yaml
  - rbac/api-diff.yaml
  - rbac/api-manage.yaml
  - rbac/watcher.yaml
  - rbac/worker.yaml
  - rbac/people.yaml

# For dex.config, once Argo CD's own Dex is gone:
# components: [dex]

patches:
  - path: every-deployment.yaml
    target:
      kind: Deployment
      name: synclog-(api|watcher|relay|worker)
