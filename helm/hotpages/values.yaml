# The configuration file of `hotpages run`, passed through as it is. A change restarts the pods.
# Any setting but `http` may be here. It ends up in a ConfigMap, so keep credentials in `secrets`.
config:
  brokers: kafka:9092
  log-format: json

# Names of existing Secrets. Each key is mounted as /etc/hotpages/secrets/<name>/<key>, for `config` to name.
secrets: []

# More environment variables, as in a container's spec.
env: []

image:
  # Build the Dockerfile and push it to a registry of yours.
  repository: hotpages
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Replicas share the input's partitions and take over from each other. They need no disk.
replicaCount: 2

# Any replica may become the ranker, so each needs room for the whole state.
resources:
  requests:
    cpu: 250m
    memory: 256Mi
  limits:
    memory: 2Gi

service:
  type: ClusterIP
  port: 8080

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# These two need the Prometheus Operator. `labels` must match what your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # Names of alerts to leave out.
  disabled: []

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach the HTTP port; include Prometheus. If empty, the release's namespace.
  from: []
  # NetworkPolicy egress rules for Kafka and any registry or token service. DNS is added. If empty, all is allowed.
  egress: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

fullnameOverride: ""
podAnnotations: {}
podLabels: {}
serviceAccountName: ""
priorityClassName: ""
nodeSelector: {}
tolerations: []
# If empty, replicas prefer different nodes.
affinity: {}
