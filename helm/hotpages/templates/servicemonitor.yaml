{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "hotpages.metadata" (list . "" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "hotpages.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
