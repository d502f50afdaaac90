{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "muster.name" . }}
  labels: {{ toJson (merge (include "muster.labels" . | fromYaml) .Values.podMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "muster.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: ops
      honorLabels: true
      {{- /* The labels that the dashboard and the alerts go by. */}}
      relabelings:
        - {targetLabel: job, replacement: muster}
        - {targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
        {{- range list "cluster" "zone" "role" }}
        - {targetLabel: {{ . }}, sourceLabels: [__meta_kubernetes_pod_label_muster_{{ . }}]}
        {{- end }}
{{- end }}
