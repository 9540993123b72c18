apiVersion: v1
kind: ConfigMap
{{ include "hotpages.metadata" (list . "" nil) }}
data:
  hotpages.yaml: |
    {{- include "hotpages.config" . | nindent 4 }}
