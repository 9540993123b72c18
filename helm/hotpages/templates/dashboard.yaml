{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "hotpages.metadata" (list . "-dashboard" .Values.dashboard.labels) }}
data:
  hotpages.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
