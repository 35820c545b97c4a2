apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.argoproj.io
  labels:
    app.kubernetes.io/part-of: synclog
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: Application
    listKind: ApplicationList
    plural: applications
    singular: application
    shortNames: [app, apps]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Sync Status, type: string, jsonPath: .status.sync.status }
        - { name: Health Status, type: string, jsonPath: .status.health.status }
        - { name: Revision, type: string, jsonPath: .status.sync.revision, priority: 10 }
        - { name: Project, type: string, jsonPath: .spec.project, priority: 10 }
      schema:
        openAPIV3Schema:
          description: Manifests in a repository, and the place in a cluster to keep them applied.
          type: object
          required: [spec]
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec:
              description: The source, destination, project and sync policy, in Argo CD's fields.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            operation:
              description: Write this to ask for a sync. It is cleared once the request is on record.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Sync state, health, conditions and recent history, as the log has them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
