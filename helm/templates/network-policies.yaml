{{- if .Values.networkPolicy.enabled }}
{{- $services := keys .Values.services | sortAlpha }}
{{- $stores := dict
  "postgres" (list 5432 (concat $services (list "migrate" "tools")))
  "nats" (list 4222 $services)
  "qdrant" (list 6333 (list "memory"))
  "temporal" (list 7233 (list "loops" "runner")) }}
{{- range $name := concat $services (keys $stores | sortAlpha) }}
{{- if or (has $name $services) (get $.Values $name).bundled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "memory.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "memory.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- with get $stores $name }}
    - ports: [{ port: {{ first . }} }]
      from:
        {{- range last . }}
        - podSelector:
            matchLabels:
              {{- include "memory.selector" (list $ .) | nindent 14 }}
        {{- end }}
    {{- else }}
    - ports: [{ port: 9464 }]
      from: {{ $.Values.networkPolicy.metricsFrom | default (list (dict "namespaceSelector" dict)) | toJson }}
    {{- end }}
    {{- if eq $name "mcp-gateway" }}
    - ports: [{ port: 7411 }]
      {{- with $.Values.networkPolicy.gatewayFrom }}
      from: {{ append . (dict "podSelector" (dict "matchLabels" (include "memory.selector" (list $ "runner") | fromYaml))) | toJson }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
