apiVersion: v1
kind: Service
{{ include "hotpages.metadata" (list . "" nil) }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "hotpages.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
