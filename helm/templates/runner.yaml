{{- with .Values.runner }}
{{- if .enabled }}
{{- $own := list $ "runner" }}
{{- $gateway := printf "http://%s:7411" (include "memory.name" (list $ "mcp-gateway")) }}
{{- $settings := mergeOverwrite (include "memory.derived.loops" $ | fromYaml) (pick $.Values.settings "MEMORY_TEMPORAL_TASK_QUEUE") (dict "MEMORY_RUNNER" .agent "MEMORY_URL" $gateway "HOME" "/data") .settings }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "memory.metadata" $own | nindent 2 }}
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels:
      {{- include "memory.selector" $own | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "memory.selector" $own | nindent 8 }}
    spec:
      {{- include "memory.pod" (list $ 1000) | nindent 6 }}
      shareProcessNamespace: true
      {{- with .runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: runner
          image: {{ quote .image }}
          args: [serve, --service, runner]
          ports: [{ name: http, containerPort: 7411 }]
          env:
            {{- include "memory.settings" $settings | nindent 12 }}
          {{- with .secret }}
          envFrom: [{ secretRef: { name: {{ quote . }} } }]
          {{- end }}
          resources: {{ toJson .resources }}
          {{- include "memory.probes" $ | nindent 10 }}
          {{- include "memory.confined" $ | nindent 10 }}
          {{- include "memory.mounts" $ | nindent 10 }}
      volumes:
        {{- include "memory.volumes" (list $ true) | nindent 8 }}
---
# Whatever networkPolicy.enabled says, since it runs untrusted code.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "memory.metadata" $own | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "memory.selector" $own | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } } }]
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- range $name, $port := dict "mcp-gateway" 7411 "temporal" 7233 }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "memory.selector" (list $ $name) | nindent 14 }}
      ports: [{ port: {{ $port }} }]
    {{- end }}
    - to:
        - ipBlock: { cidr: 0.0.0.0/0, except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16] }
      ports: [{ port: 443 }]
    {{- range .egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
