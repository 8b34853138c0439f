{{- if not .Values.existingSecret }}
{{- $earlier := (lookup "v1" "Secret" .Release.Namespace (include "memory.name" (list $ "secrets"))).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "memory.metadata" (list $ "secrets") | nindent 2 }}
  # The stores' volumes outlive the release, and would not open without it.
  annotations: { helm.sh/resource-policy: keep }
data:
  {{- range list "MEMORY_ADMIN_TOKEN" "MEMORY_SECRET_KEY" "POSTGRES_PASSWORD" "NATS_PASSWORD" "QDRANT_API_KEY" }}
  {{ . }}: {{ get $earlier . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
