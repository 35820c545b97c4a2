# A Helm chart in Git, with a values file and an inline value.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: greeter
  namespace: argocd
spec:
  project: default
  source:
    # Put the URL of your copy of this repository here.
    repoURL: https://git.example.com/synclog.git
    targetRevision: HEAD
    path: examples/helm
    helm:
      valueFiles:
        - values-production.yaml
      valuesObject:
        greeting: Good morning
  destination:
    server: https://kubernetes.default.svc
    namespace: greeter
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
