# A Kustomize overlay with another image, in a namespace whose labels it manages.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: catalog
  namespace: argocd
spec:
  project: default
  source:
    # Put the URL of your copy of this repository here.
    repoURL: https://git.example.com/synclog.git
    targetRevision: HEAD
    path: examples/kustomize/production
    kustomize:
      images:
        - nginx:1.29-alpine
  destination:
    server: https://kubernetes.default.svc
    namespace: catalog
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
    managedNamespaceMetadata:
      labels:
        stage: production
