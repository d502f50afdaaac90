{{- $prefix := include "muster.name" . }}
{{- $labels := include "muster.labels" . }}
{{- $lookup := false }}
{{- range include "muster.workloads" . | fromJson }}{{ $lookup = or $lookup .lookup }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $prefix }}
  labels: {{- $labels | nindent 4 }}
{{- if $lookup }}
{{- $global := printf "%s:%s-address" .Release.Namespace $prefix | quote }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $prefix }}-address
  labels: {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global }}}
subjects:
  - {kind: ServiceAccount, name: {{ $prefix }}-address, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- with include "muster.scaled" . | fromJsonArray }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $prefix }}-scaler
  labels: {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $prefix }}-scaler
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: {{ toJson . }}, verbs: [get, update]}
  {{- /* It marks the drained pod as the one to remove. RBAC cannot narrow that to some pods. */}}
  - {apiGroups: [""], resources: [pods], verbs: [list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $prefix }}-scaler
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $prefix }}-scaler}
subjects:
  - {kind: ServiceAccount, name: {{ $prefix }}-scaler, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
