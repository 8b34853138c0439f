{{/* No hook, since the bundled Postgres comes with the release. New pods wait on its lock, and no probe cuts it short. */}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "memory.metadata" (list $ (printf "migrate-%d" .Release.Revision)) | nindent 2 }}
spec:
  backoffLimit: 20
  template:
    metadata:
      labels:
        {{- include "memory.selector" (list $ "migrate") | nindent 8 }}
    spec:
      {{- include "memory.pod" (list $ 1000) | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: {{ include "memory.image" $ }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [migrate]
          env:
            {{- include "memory.database" $ | nindent 12 }}
          resources: { requests: { cpu: 100m, memory: 192Mi }, limits: { memory: 512Mi } }
          {{- include "memory.confined" $ | nindent 10 }}
