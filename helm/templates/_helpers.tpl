{{/* Those that concern one component take (list $ "component"). */}}

{{- define "memory.name" -}}
{{ (first .).Release.Name | trunc 36 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "memory.selector" -}}
app.kubernetes.io/name: team-memory
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "memory.metadata" -}}
name: {{ include "memory.name" . }}
labels:
  {{- include "memory.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{- define "memory.image" -}}
{{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}

{{/* Takes (list $ uid). Service links would set MEMORY_PORT and the like. */}}
{{- define "memory.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- end }}

{{- define "memory.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* A service listens once the migrations are done, which may take minutes. */}}
{{- define "memory.probes" -}}
startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 300 }
readinessProbe: { httpGet: { path: /readyz, port: http }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 2 }
livenessProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6 }
{{- end }}

{{- define "memory.items" -}}
{{- range . }}
- {{ toJson . }}
{{- end }}
{{- end }}
