# No image is published: build the Dockerfile, and push it.
image:
  repository: synclog
  # The chart's appVersion by default.
  tag: ''
  # As sha256:…, in place of the tag.
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Variables for every pod. Each flag of `synclog serve` has one, such as SYNCLOG_APPLICATION_NAMESPACES.
settings: {}
# A Secret with more of them, such as SYNCLOG_ADMIN_TOKEN.
existingSecret: ''

# Without this, one pod runs every role on the embedded database. With it, each role is a Deployment.
postgresql:
  # A Secret with the URL, as postgres://user:password@host/database?sslmode=verify-full.
  existingSecret: ''
  key: url

kafka:
  # HOST:PORT of each. They need postgresql. Without them there is no relay, and one worker is active at a time.
  brokers: []
  topicPrefix: synclog
  tls:
    enabled: false
    # A Secret with ca.crt, if the brokers' authority is your own.
    caSecret: ''
    # A Secret with tls.crt and tls.key, for a client certificate.
    clientSecret: ''
  sasl:
    # plain, scram-sha-256 or scram-sha-512.
    mechanism: ''
    # A Secret with username and password.
    existingSecret: ''

# The volume of the embedded database and its keys. Uninstalling leaves it.
persistence:
  size: 10Gi
  storageClassName: ''
  # A claim of your own, such as one that a snapshot was restored into.
  existingClaim: ''

# Moves old events out of the database on a schedule. The embedded pod does it, or else the watchers.
archive:
  # s3://BUCKET/PREFIX, or a folder that extraVolumes gives every pod.
  to: ''
  # The age at which events are archived, such as 90d.
  after: ''
  every: 24h
  # With postgresql: a Secret with the URL of the role synclog_archiver.
  existingSecret: ''
  key: url

# Each role also takes serviceAccountAnnotations and podLabels, which are added to those for all.
roles:
  embedded:
    resources:
      requests: { cpu: 500m, memory: 512Mi }
      limits: { memory: 3Gi }
  api:
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 2Gi }
  watcher:
    # They share the applications and clusters, and any one can take all of them.
    replicas: 2
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 2Gi }
  relay:
    replicas: 2
    resources:
      requests: { cpu: 50m, memory: 192Mi }
      limits: { memory: 512Mi }
  worker:
    replicas: 2
    # With Kafka, a number above `replicas` adds an autoscaler that goes by CPU.
    maxReplicas: 0
    resources:
      requests: { cpu: 500m, memory: 384Mi }
      limits: { memory: 2Gi }

# For cloud identities, such as eks.amazonaws.com/role-arn and azure.workload.identity/use.
serviceAccountAnnotations: {}
podLabels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ''
extraVolumes: []
extraVolumeMounts: []

# For the pods that render: api, worker and embedded. A container runtime's default profiles allow no sandbox.
sandbox:
  # auto, required or off.
  mode: auto
  # A file on each node, below the kubelet's seccomp folder.
  seccompProfile: ''
  # A profile that each node has loaded. Only for nodes with AppArmor.
  appArmorProfile: ''
  # false gives these pods a user namespace of their own.
  hostUsers: true

# All but the last are for separate roles. The embedded pod is cluster-admin, as a worker is.
rbac:
  # Lets every role create Secrets in the namespace. Turn it off once the keys exist.
  createKeys: true
  # Lets the API role create Secrets in the namespace and delete those with the keys, for `synclog keys rotate`.
  rotateKeys: true
  # Lets the API role read and write anything, which diffs, live resources and actions need.
  apiDiff: true
  # Lets the API role write Applications, projects, repositories and clusters.
  apiManage: true
  # ClusterRoles to bind people to.
  people: true

service:
  type: ClusterIP
  port: 80
  annotations: {}

networkPolicy:
  enabled: true
  # Peers that may reach the API, such as your ingress controller. By default, the pods of this namespace.
  apiFrom:
    - podSelector: {}
  # Peers that may reach every pod, for /metrics.
  metricsFrom: []
  # Egress rules. If there are any, all else but DNS is refused, so include the API server, PostgreSQL and Kafka.
  egress: []

# A PodMonitor and a PrometheusRule, for the Prometheus Operator.
monitoring:
  enabled: false
  # Those by which your Prometheus selects them.
  labels: {}
  # Names of alerts to leave out.
  disabledAlerts: []
