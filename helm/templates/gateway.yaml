{{- $own := list $ "mcp-gateway" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "memory.metadata" $own | nindent 2 }}
spec:
  selector:
    {{- include "memory.selector" $own | nindent 4 }}
  ports: [{ name: http, port: 7411, targetPort: http }]
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "memory.metadata" $own | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{ hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }]
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: {{ include "memory.name" $own }}, port: { name: http } } }
{{- end }}
{{- end }}
