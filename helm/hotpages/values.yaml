# The configuration file of `hotpages run`, passed through as it is. A change restarts the pods.
# Any setting but `http` and `metrics-http` may be here. It ends up in a ConfigMap, so keep credentials in `secrets`.
config:
  brokers: kafka:9092
  log-format: json
  # Each release on one Kafka cluster needs a consumer group of its own.
  # group: hotpages
  # Most of what hotpages writes. Leave it off unless something reads that topic.
  # updates: "off"
  # Helm sorts `lists` by name, so have readers name theirs with ?list=.
  # lists:
  #   default: {}
  #   hour: { title: The last hour, window: 1h, slide: 1m, history: 30d }
  # public-list: [hour]
  # public-host: [www.example.com]
  # http-allow-origin: ["*"]

# Allows installing beside another release with the same brokers and group, as one service.
shareGroup: false

# Pages to hide without a restart, as for `config.hide`. The kubelet takes up to a minute or two to deliver a change.
hideFile:
  enabled: false
  patterns: []
  # Instead of `patterns`: a ConfigMap of yours, with one pattern a line under the key hide.txt.
  existingConfigMap: ""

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
# The memory limit is passed as --max-memory, unless `config` sets that or the limit is below 256M.
resources:
  requests:
    cpu: 250m
    memory: 256Mi
  limits:
    memory: 2Gi

# For readers. Metrics have a Service of their own, <name>-metrics, which stays inside the cluster.
service:
  type: ClusterIP
  port: 8080

ingress:
  enabled: false
  # Installs the Ingress although `config.http-token-file` is not set. Without a public list, anyone reads every list.
  allowWithoutToken: false
  className: ""
  annotations: {}
  # Host names, such as hot.example.com.
  hosts: []
  # As in an Ingress's spec.
  tls: []
  # The live page, the API and the widget. Metrics and probes name every list, so they stay inside.
  paths:
    - { path: /, pathType: Exact }
    - { path: /page, pathType: Prefix }
    - { path: /api, pathType: Prefix }
    - { path: /widget.js, pathType: ImplementationSpecific }

# As in a pod's spec, for sidecars such as an authenticating proxy, or one that writes a token or a hide file.
extraContainers: []
extraVolumes: []
# For the hotpages container.
extraVolumeMounts: []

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
  # NetworkPolicy peers that may reach the HTTP and metrics ports; include Prometheus and any ingress controller.
  # If empty, the release's namespace.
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
