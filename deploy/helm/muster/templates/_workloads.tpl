{{/* The prefix of every object's name. */}}
{{- define "muster.name" -}}
{{- ternary .Release.Name (printf "%s-muster" .Release.Name) (contains "muster" .Release.Name) | trunc 36 | trimSuffix "-" -}}
{{- end -}}

{{- define "muster.labels" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes the root and a component's name. */}}
{{- define "muster.selector" -}}
{{ include "muster.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/*
Every Deployment, as JSON by component: its values over the shared ones, and
  role     what it runs
  pool     for workers
  door     whether clients dial its machine
  lookup   whether an init container finds that machine's address
  scaled   whether BattleMgr sets its replicas
  entrance whether it takes visitors for streams
  apps     a pool's own, and for the other roles those of all pools
*/}}
{{- define "muster.workloads" -}}
{{- $shared := omit .Values "login" "playermgr" "lobby" "battlemgr" "workers" "workerDefaults" "podMonitor" "global" -}}
{{- $all := dict -}}
{{- $apps := dict -}}
{{- range $pool, $values := .Values.workers -}}
  {{- if not (kindIs "invalid" $values) -}}
    {{- $w := mergeOverwrite (deepCopy $shared) (deepCopy $.Values.workerDefaults) (deepCopy $values) (dict "role" "battle" "pool" $pool) -}}
    {{- $_ := set $w "scaled" (and (not (empty $w.autoscale)) (eq (dig "driver" "kubernetes" $w.autoscale) "kubernetes")) -}}
    {{- $_ := set $all (printf "battle-%s" $pool) $w -}}
    {{- $apps = mergeOverwrite $apps (deepCopy $w.apps) -}}
  {{- end -}}
{{- end -}}
{{- range $role := list "login" "playermgr" "lobby" "battlemgr" -}}
  {{- $values := get $.Values $role -}}
  {{- if dig "enabled" true $values -}}
    {{- $own := dict "role" $role "apps" $apps "ports" (dict "node" 7000 "ops" 7001) -}}
    {{- $_ := set $all $role (mergeOverwrite (deepCopy $shared) $own (deepCopy $values)) -}}
  {{- end -}}
{{- end -}}
{{- range $w := $all -}}
  {{- $_ := set $w "door" (has $w.role (list "lobby" "battle")) -}}
  {{- $_ := set $w "lookup" (and $w.door (empty $w.nodeAddress.template)) -}}
  {{- $_ := set $w "entrance" (and (eq $w.role "battlemgr") (not (empty (merge (dict) $w.apps (dig "stream" "apps" (dict) $w.config))))) -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* One workload's cluster.yaml. Takes the root and the workload. */}}
{{- define "muster.config" -}}
{{- $root := first . -}}
{{- $w := last . -}}
{{- $c := deepCopy $w.config -}}
{{- if not (dig "zookeeper" "servers" "" $c) -}}
  {{- fail "set config.zookeeper.servers; the chart brings no stores" -}}
{{- end -}}
{{- if not (or (dig "redis" "url" "" $c) (has "redis.url" $w.secret.keys)) -}}
  {{- fail "set config.redis.url, or list redis.url in secret.keys; the chart brings no stores" -}}
{{- end -}}
{{- $node := dict "port" $w.ports.node "ops_port" $w.ports.ops "drain_timeout" (printf "%ds" (int $w.drainSeconds)) -}}
{{- if $w.tlsSecret -}}
  {{- $_ := set $node "tls" (dict "cert_file" "/etc/muster/tls/tls.crt" "key_file" "/etc/muster/tls/tls.key") -}}
{{- end -}}
{{- if $w.apps -}}
  {{- $c = mergeOverwrite $c (dict "stream" (dict "apps" $w.apps)) -}}
{{- end -}}

{{- if eq $w.role "login" -}}
  {{- $host := required "set login.publicHost to the name that leads to Login's Service" $w.publicHost -}}
  {{- $scheme := ternary "wss" "ws" (not (empty (or $w.tlsSecret (dig "node" "tls" "offloaded" false $c)))) -}}
  {{- $_ := set $node "public_host" $host -}}
  {{- $_ := set $node "websocket_url" (dig "node" "websocket_url" (printf "%s://{host}:%d/ws" $scheme (int $w.service.httpPort)) $c) -}}
  {{- $c = mergeOverwrite $c (dict "login" (dict "port" 7100 "http_port" 7180)) -}}

{{- else if eq $w.role "lobby" -}}
  {{- $c = mergeOverwrite $c (dict "lobby" (dict "port" $w.ports.tcp "http_port" $w.ports.http)) -}}

{{- else if eq $w.role "battle" -}}
  {{- $battle := dict "port" $w.ports.tcp "udp_port" $w.ports.tcp "http_port" $w.ports.http "pool" $w.pool -}}
  {{- if $w.apps -}}
    {{- $_ := set $battle "modes" (keys $w.apps | sortAlpha) -}}
  {{- end -}}
  {{- $c = mergeOverwrite $c (dict "battle" $battle) -}}
  {{- /* It may name another pool's app. */ -}}
  {{- $_ := unset (dig "stream" (dict) $c) "default_app" -}}

{{- else if eq $w.role "battlemgr" -}}
  {{- $c = mergeOverwrite $c (dict "admin" (dict "port" 7190) "stream" (dict "entrance_port" 8090)) -}}
  {{- if $w.entrance -}}
    {{- $_ := set $node "public_host" (required "set battlemgr.publicHost to the name that leads to the stream entrance's Service" $w.publicHost) -}}
  {{- end -}}
  {{- with include "muster.pools" $root | fromJson -}}
    {{- $c = mergeOverwrite $c (dict "scaling" (dict "pools" .)) -}}
  {{- end -}}
{{- end -}}
{{- toYaml (mergeOverwrite $c (dict "node" $node)) -}}
{{- end -}}

{{/* scaling.pools, as JSON. */}}
{{- define "muster.pools" -}}
{{- $pools := dict -}}
{{- range $component, $w := include "muster.workloads" . | fromJson -}}
  {{- if $w.autoscale -}}
    {{- $pool := dict -}}
    {{- if $w.scaled -}}
      {{- $pool = dict "driver" "kubernetes" "kubernetes" (dict "kind" "Deployment" "name" (printf "%s-%s" (include "muster.name" $) $component) "namespace" $.Release.Namespace) -}}
    {{- end -}}
    {{- if $w.apps -}}
      {{- $_ := set $pool "modes" (keys $w.apps | sortAlpha) -}}
    {{- end -}}
    {{- $_ := set $pools $w.pool (mergeOverwrite $pool $w.autoscale) -}}
  {{- end -}}
{{- end -}}
{{- toJson $pools -}}
{{- end -}}

{{/* The names of the Deployments that BattleMgr scales, as JSON. */}}
{{- define "muster.scaled" -}}
{{- $names := list -}}
{{- range $component, $w := include "muster.workloads" . | fromJson -}}
  {{- if $w.scaled }}{{ $names = append $names (printf "%s-%s" (include "muster.name" $) $component) }}{{ end -}}
{{- end -}}
{{- toJson $names -}}
{{- end -}}
