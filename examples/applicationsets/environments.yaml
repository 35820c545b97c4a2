# The guestbook in three environments, one after the other.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: environments
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - { name: test, stage: early }
          - { name: europe, stage: production }
          - { name: america, stage: production }
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions: [{ key: stage, operator: In, values: [early] }]
        - matchExpressions: [{ key: stage, operator: In, values: [production] }]
          maxUpdate: 1
  template:
    metadata:
      name: 'guestbook-{{ .name }}'
      labels:
        stage: '{{ .stage }}'
    spec:
      project: default
      source:
        # Put the URL of your copy of this repository here.
        repoURL: https://git.example.com/synclog.git
        targetRevision: HEAD
        path: examples/guestbook
      destination:
        server: https://kubernetes.default.svc
        namespace: 'guestbook-{{ .name }}'
      syncPolicy:
        syncOptions:
          - CreateNamespace=true
