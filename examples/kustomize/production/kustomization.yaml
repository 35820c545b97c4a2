apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
replicas:
  - name: catalog
    count: 3
configMapGenerator:
  - name: catalog-settings
    behavior: merge
    literals:
      - STAGE=production
