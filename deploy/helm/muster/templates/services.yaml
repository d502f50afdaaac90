{{- $prefix := include "muster.name" . }}
{{- range $component, $w := include "muster.workloads" . | fromJson }}
{{- if or (eq $w.role "login") $w.entrance }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $prefix }}-{{ ternary "entrance" "login" $w.entrance }}
  labels: {{- include "muster.labels" $ | nindent 4 }}
  annotations: {{ toJson $w.service.annotations }}
spec:
  type: {{ $w.service.type }}
  {{- if eq $w.service.type "LoadBalancer" }}
  {{- /* Limits on guesses and on places in a queue count by the client's address. */}}
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{- include "muster.selector" (list $ $component) | nindent 4 }}
  ports:
    - {name: http, port: {{ $w.service.httpPort }}, targetPort: http}
    {{- if eq $w.role "login" }}
    - {name: tcp, port: 7100, targetPort: tcp}
    {{- end }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $prefix }}-admin
  labels: {{- include "muster.labels" . | nindent 4 }}
spec:
  {{- /* The console is needed most while a store is down. */}}
  publishNotReadyAddresses: true
  selector: {{- include "muster.selector" (list . "battlemgr") | nindent 4 }}
  ports:
    - {name: admin, port: 7190, targetPort: admin}
