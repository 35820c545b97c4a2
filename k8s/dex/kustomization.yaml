# Runs Dex on the key dex.config of argocd-cm, and points the API at it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

images:
  - name: dex
    newName: dexidp/dex
    newTag: v2.44.0

configMapGenerator:
  - name: synclog-settings
    behavior: merge
    literals:
      - SYNCLOG_DEX_SERVER=http://synclog-dex:8080

resources:
  - dex.yaml
