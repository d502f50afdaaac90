{{- $prefix := include "muster.name" . }}
{{- range $component, $w := include "muster.workloads" . | fromJson }}
{{- $name := printf "%s-%s" $prefix $component }}
{{- $selector := include "muster.selector" (list $ $component) }}
{{- $config := include "muster.config" (list $ $w) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- $selector | nindent 4 }}
data:
  cluster.yaml: | {{- $config | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  maxUnavailable: {{ $w.maxDisrupted }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  {{- if not $w.autoscale }}
  replicas: {{ $w.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {{ toJson $w.rollingUpdate }}
  {{- /* A new node takes nothing over during its first ZooKeeper session timeout. */}}
  minReadySeconds: 10
  progressDeadlineSeconds: {{ add $w.drainSeconds 600 }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
        muster/role: {{ $w.role }}
        muster/cluster: {{ dig "cluster" "name" "muster" $w.config | quote }}
        muster/zone: {{ dig "cluster" "zone" "main" $w.config | quote }}
      annotations: {{ toJson (merge (dict "checksum/config" (sha256sum $config)) $w.podAnnotations) }}
    spec:
      {{- $scaler := and (eq $w.role "battlemgr") (include "muster.scaled" $ | fromJsonArray) | empty | not }}
      serviceAccountName: {{ $prefix }}{{ if $w.lookup }}-address{{ else if $scaler }}-scaler{{ end }}
      automountServiceAccountToken: {{ $scaler }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $w.drainSeconds 60 }}
      {{- if $w.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
      {{- with get $w $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if not $w.door }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      {{- end }}
      {{- if or $w.lookup $w.sidecar }}
      initContainers:
        {{- if $w.lookup }}
        - {{ include "muster.lookup" $w | indent 10 | trim }}
        {{- end }}
        {{- if $w.sidecar }}
        - {{ include "muster.sidecar" $w | indent 10 | trim }}
        {{- end }}
      {{- end }}
      containers:
        - {{ include "muster.node" $w | indent 10 | trim }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: secret
          secret:
            secretName: {{ $w.secret.name | quote }}
            defaultMode: 0440
            items:
              {{- range $w.secret.keys }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
        {{- with $w.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- if $w.lookup }}
        - name: address
          emptyDir: {sizeLimit: 1Mi}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 600}
              - configMap: {name: kube-root-ca.crt}
        {{- end }}
        {{- with $w.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
