# Waves and hooks, synced on request: synclog app sync shop
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    # Put the URL of your copy of this repository here.
    repoURL: https://git.example.com/synclog.git
    targetRevision: HEAD
    path: examples/waves
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  syncPolicy:
    syncOptions:
      - CreateNamespace=true
