apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationsets.argoproj.io
  labels:
    app.kubernetes.io/part-of: synclog
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: ApplicationSet
    listKind: ApplicationSetList
    plural: applicationsets
    singular: applicationset
    shortNames: [appset, appsets]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Health, type: string, jsonPath: .status.health.status }
        - { name: Applications, type: integer, jsonPath: .status.resourcesCount }
      schema:
        openAPIV3Schema:
          description: Applications that are made from a template.
          type: object
          required: [spec]
          properties:
            spec:
              description: The generators and the template, in Argo CD's fields.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
