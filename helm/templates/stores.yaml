{{- define "memory.store.postgres" }}
uid: 999
port: 5432
volume: /var/lib/postgresql
scratch: [/tmp, /var/run/postgresql, /dev/shm]
container:
  args: [postgres, -c, shared_buffers=512MB, -c, jit=off]
  env:
    - { name: POSTGRES_USER, value: memory }
    {{- include "memory.secret" (list $ "POSTGRES_PASSWORD") | nindent 4 }}
  readinessProbe: { exec: { command: [pg_isready, -h, 127.0.0.1, -U, memory] }, timeoutSeconds: 5 }
{{- end }}

{{- define "memory.store.nats" }}
uid: 1000
port: 4222
volume: /data
scratch: [/tmp]
container:
  args: [nats-server, -js, -sd, /data, -m, '8222', --user, memory, '--pass=$(NATS_PASSWORD)']
  env:
    {{- include "memory.secret" (list $ "NATS_PASSWORD") | nindent 4 }}
  readinessProbe: { httpGet: { path: /healthz, port: 8222 } }
{{- end }}

{{- define "memory.store.qdrant" }}
uid: 1000
port: 6333
volume: /qdrant/storage
scratch: [/tmp, /qdrant/snapshots]
container:
  env:
    {{- include "memory.secret" (list $ "QDRANT_API_KEY") | nindent 4 }}
    - { name: QDRANT__SERVICE__API_KEY, value: $(QDRANT_API_KEY) }
    - { name: QDRANT__TELEMETRY_DISABLED, value: 'true' }
    - { name: QDRANT_INIT_FILE_PATH, value: /tmp/initialized }
  readinessProbe: { httpGet: { path: /readyz, port: 6333 } }
{{- end }}

{{- define "memory.store.temporal" }}
uid: 1000
port: 7233
volume: /home/temporal
scratch: [/tmp]
container:
  args: [server, start-dev, --headless, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
  readinessProbe: { tcpSocket: { port: 7233 } }
{{- end }}

{{- range $name := list "postgres" "nats" "qdrant" "temporal" }}
{{- $values := get $.Values $name }}
{{- if $values.bundled }}
{{- $own := list $ $name }}
{{- $store := include (printf "memory.store.%s" $name) $ | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "memory.metadata" $own | nindent 2 }}
spec:
  selector:
    {{- include "memory.selector" $own | nindent 4 }}
  ports: [{ name: {{ $name }}, port: {{ $store.port }} }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "memory.metadata" $own | nindent 2 }}
spec:
  serviceName: {{ include "memory.name" $own }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "memory.selector" $own | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "memory.selector" $own | nindent 8 }}
    spec:
      {{- include "memory.pod" (list $ $store.uid) | nindent 6 }}
      containers:
        - name: {{ $name }}
          image: {{ quote $values.image }}
          ports: [{ containerPort: {{ $store.port }} }]
          resources: {{ toJson $values.resources }}
          {{- toYaml $store.container | nindent 10 }}
          {{- include "memory.confined" $ | nindent 10 }}
          volumeMounts:
            - { name: data, mountPath: {{ $store.volume }} }
            {{- range $index, $path := $store.scratch }}
            - { name: scratch-{{ $index }}, mountPath: {{ $path }} }
            {{- end }}
      volumes:
        {{- range $index, $path := $store.scratch }}
        - { name: scratch-{{ $index }}, emptyDir: { medium: {{ ternary "Memory" "" (eq $path "/dev/shm") | quote }} } }
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: { requests: { storage: {{ $values.storage }} } }
{{- end }}
{{- end }}
