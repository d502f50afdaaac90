{{/* A setting's variable. */}}
{{- define "muster.variable" -}}
MUSTER_{{ regexReplaceAll "[.-]" . "_" | upper }}
{{- end -}}

{{/* The name of the app that a pool's sidecar serves. */}}
{{- define "muster.sidecarApp" -}}
{{- $names := list -}}
{{- range $name, $app := .apps }}{{ if $app.streamer_port }}{{ $names = append $names $name }}{{ end }}{{ end -}}
{{- if ne (len $names) 1 }}{{ fail (printf "workers.%s has a sidecar, so exactly one of its apps needs a streamer_port" .pool) }}{{ end -}}
{{- first $names -}}
{{- end -}}

{{/* The node's container. Takes a workload, as the rest do. */}}
{{- define "muster.node" -}}
name: muster
image: "{{ .image.repository }}:{{ .image.tag }}"
imagePullPolicy: {{ .image.pullPolicy }}
args: [run, {{ .role }}, --config, /etc/muster/config/cluster.yaml]
env:
  - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
  - {name: MUSTER_NODE_PRIVATE_HOST, value: "$(POD_IP)"}
  {{- if .hostNetwork }}
  - {name: MUSTER_NODE_PRIVATE_BIND, value: "$(POD_IP)"}
  {{- if .sidecar }}
  - {name: {{ include "muster.variable" (printf "stream.apps.%s.allow" (include "muster.sidecarApp" .)) }}, value: "127.0.0.1,$(POD_IP)"}
  {{- end }}
  {{- end }}
  {{- if .lookup }}
  - {name: MUSTER_NODE_PUBLIC_HOST_FILE, value: /run/muster/public_host}
  {{- else if .door }}
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
  - {name: MUSTER_NODE_PUBLIC_HOST, value: {{ .nodeAddress.template | quote }}}
  {{- end }}
  {{- if .pool }}
  - {name: MUSTER_BATTLE_MACHINE, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  {{- end }}
  {{- range .secret.keys }}
  - {name: {{ include "muster.variable" . }}_FILE, value: /etc/muster/secret/{{ . }}}
  {{- end }}
  {{- with .env }}{{ toYaml . | nindent 2 }}{{ end }}
ports:
  - {name: node, containerPort: {{ .ports.node }}}
  - {name: ops, containerPort: {{ .ports.ops }}}
  {{- if .door }}
  - {name: tcp, containerPort: {{ .ports.tcp }}, hostPort: {{ .ports.tcp }}}
  - {name: http, containerPort: {{ .ports.http }}, hostPort: {{ .ports.http }}}
  {{- end }}
  {{- if .pool }}
  - {name: udp, containerPort: {{ .ports.tcp }}, hostPort: {{ .ports.tcp }}, protocol: UDP}
  {{- range $app := .apps }}{{ with $app.player_port }}
  - {containerPort: {{ . }}, hostPort: {{ . }}}
  {{- end }}{{ end }}
  {{- else if eq .role "login" }}
  - {name: tcp, containerPort: 7100}
  - {name: http, containerPort: 7180}
  {{- else if eq .role "battlemgr" }}
  - {name: admin, containerPort: 7190}
  {{- if .entrance }}
  - {name: http, containerPort: 8090}
  {{- end }}
  {{- end }}
{{- /* The port answers only once the stores are reached and migrated. A store's outage fails readiness alone. */}}
startupProbe: {httpGet: {path: /healthz, port: ops}, periodSeconds: 2, failureThreshold: 150}
livenessProbe: {httpGet: {path: /healthz, port: ops}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
readinessProbe: {httpGet: {path: /readyz, port: ops}, periodSeconds: 2, timeoutSeconds: 2}
{{- if .service }}
{{- /* These close their ports at SIGTERM, so the Service must have dropped them by then. */}}
lifecycle: {preStop: {sleep: {seconds: 5}}}
{{- end }}
resources: {{ toJson .resources }}
securityContext: {{ toJson .securityContext }}
volumeMounts:
  - {name: config, mountPath: /etc/muster/config, readOnly: true}
  - {name: secret, mountPath: /etc/muster/secret, readOnly: true}
  {{- if .tlsSecret }}
  - {name: tls, mountPath: /etc/muster/tls, readOnly: true}
  {{- end }}
  {{- if .lookup }}
  - {name: address, mountPath: /run/muster, readOnly: true}
  {{- end }}
  {{- with .volumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}

{{/* The only container of a Lobby or a worker that sees a token for the API server. */}}
{{- define "muster.lookup" -}}
name: address
image: "{{ .image.repository }}:{{ .image.tag }}"
imagePullPolicy: {{ .image.pullPolicy }}
args: [kube-address, "$(NODE_NAME)", --from, {{ .nodeAddress.from | quote }}, --account, /run/account, --output, /run/muster/public_host]
env:
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
terminationMessagePolicy: FallbackToLogsOnError
resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 128Mi}}
securityContext: {{ toJson .securityContext }}
volumeMounts:
  - {name: account, mountPath: /run/account, readOnly: true}
  - {name: address, mountPath: /run/muster}
{{- end -}}

{{/* An init container that keeps running is stopped after the node, so its viewers outlast the drain. */}}
{{- define "muster.sidecar" -}}
{{- $port := int (get .apps (include "muster.sidecarApp" .)).streamer_port -}}
{{- $env := list
  (dict "name" "POD_IP" "valueFrom" (dict "fieldRef" (dict "fieldPath" "status.podIP")))
  (dict "name" "STREAMER_URL" "value" (printf "ws://%s:%d" (ternary "$(POD_IP)" "127.0.0.1" .hostNetwork) $port)) -}}
{{- $base := dict "name" "engine" "securityContext" (omit .securityContext "readOnlyRootFilesystem") -}}
{{- toYaml (mergeOverwrite $base .sidecar (dict "restartPolicy" "Always" "env" (concat $env (.sidecar.env | default list)))) -}}
{{- end -}}
