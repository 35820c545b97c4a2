# For clusters that lack Argo CD's CRDs. They are apart from the rest because deleting a CRD deletes its objects:
# uninstalling synclog must never delete an Application.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - application.yaml
  - applicationset.yaml
  - appproject.yaml
