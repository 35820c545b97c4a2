# Plain manifests, kept in sync and healed by themselves.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: guestbook
  namespace: argocd
spec:
  project: default
  source:
    # Put the URL of your copy of this repository here.
    repoURL: https://git.example.com/synclog.git
    targetRevision: HEAD
    path: examples/guestbook
  destination:
    server: https://kubernetes.default.svc
    namespace: guestbook
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
    retry:
      limit: 2
      backoff:
        duration: 1s
        factor: 2
