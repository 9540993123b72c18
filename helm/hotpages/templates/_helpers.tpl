{{/* Short enough to take a suffix. */}}
{{- define "hotpages.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-hotpages" .Release.Name) (contains "hotpages" .Release.Name) }}
{{- .Values.fullnameOverride | default $name | trunc 53 | trimSuffix "-" }}
{{- end }}

{{- define "hotpages.selector" -}}
app.kubernetes.io/name: hotpages
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hotpages.labels" -}}
{{ include "hotpages.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root context, a suffix for the name, and further labels. */}}
{{- define "hotpages.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ include "hotpages.fullname" $root }}{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- merge (include "hotpages.labels" $root | fromYaml) (index . 2 | default dict) | toYaml | nindent 4 }}
{{- end }}

{{- define "hotpages.config" -}}
{{- if hasKey .Values.config "http" }}
{{- fail "config.http is set by the chart, whose probes need it; use service.port" }}
{{- end }}
{{- range $key, $_ := get .Values.config "kafka-option" | default dict }}
{{- if regexMatch "(password|secret|passphrase|key\\.pem)$" (toString $key) }}
{{- fail (printf "config.kafka-option would put %s in a ConfigMap; use secrets and config.kafka-option-file" $key) }}
{{- end }}
{{- end }}
{{- toYaml .Values.config }}
{{- end }}
