{{- $values := .Values }}
{{- if and (not $values.existingSecret) (or (not $values.postgres.bundled) (not $values.nats.bundled) $values.qdrant.url) }}
{{- fail "A store of your own needs existingSecret, with its DATABASE_URL, NATS_URL or QDRANT_API_KEY. See docs/deployment.md." }}
{{- end }}
{{- if and $values.qdrant.bundled $values.qdrant.url }}
{{- fail "qdrant.url is for a Qdrant of your own. Set qdrant.bundled=false too." }}
{{- end }}
{{- if and $values.temporal.bundled (or $values.temporal.address $values.temporal.caSecret $values.temporal.clientSecret) }}
{{- fail "temporal.address and its secrets are for a Temporal of your own. Set temporal.bundled=false too." }}
{{- end }}
{{- if and $values.ingress.enabled (not $values.ingress.host) }}
{{- fail "Set ingress.host, such as to memory.example.com." }}
{{- end }}
{{- range $name, $service := $values.services }}
{{- if and $service.maxReplicas (lt (int $service.maxReplicas) (int $service.replicas)) }}
{{- fail (printf "services.%s.maxReplicas is less than its replicas." $name) }}
{{- end }}
{{- range keys $values.settings ($service.settings | default dict) }}
{{- if regexMatch "(_KEY|_TOKEN|_SECRET|_PASSWORD|_WEBHOOK_URL|^DATABASE_URL|^NATS_URL)$" . }}
{{- fail (printf "%s is a secret. Put it in existingSecret, and not in settings." .) }}
{{- end }}
{{- end }}
{{- end }}
{{- if $values.runner.enabled }}
{{- if not (and $values.runner.image $values.runner.agent (or $values.temporal.bundled $values.temporal.address)) }}
{{- fail "The runner needs runner.image, runner.agent and a Temporal. See docs/drafts.md." }}
{{- end }}
{{- if and $values.runner.secret (eq $values.runner.secret $values.existingSecret) }}
{{- fail "The runner runs untrusted code. Give it a runner.secret other than existingSecret." }}
{{- end }}
{{- end }}
