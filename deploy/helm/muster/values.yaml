# See docs/kubernetes.md. values.schema.json refuses a key that is not known.

# Every role and pool may override the keys from here to `rollingUpdate`.
image:
  repository: muster
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Muster's own settings, as in docs/configuration.md. The chart sets addresses, ports and drain_timeout.
config:
  node:
    connect_timeout: 30s
  log:
    format: json

# A Secret of yours. Each key is named after the setting that it holds, and is mounted as a file.
secret:
  name: muster
  keys: [cluster.secret, mysql.shards]

# A Secret of the type kubernetes.io/tls. With it, every public port speaks TLS.
tlsSecret: ""

# How clients reach the machine of a Lobby or a worker.
nodeAddress:
  # A type of the Node's addresses, or the key of an annotation or a label. An init container looks it up.
  from: ExternalIP
  # In place of that, with no lookup and no ClusterRole. It may use $(NODE_NAME) and $(HOST_IP).
  template: ""

# How long a stopping pod waits for its battles and viewers.
drainSeconds: 600

replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
runtimeClassName: ""
podAnnotations: {}
env: []
volumes: []
volumeMounts: []
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
# How many pods of one role or pool an eviction may take at once.
maxDisrupted: 1
rollingUpdate: {maxSurge: 1, maxUnavailable: 0}

login:
  enabled: true
  # The name that players know, which leads to this Service.
  publicHost: ""
  service: {type: LoadBalancer, httpPort: 7180, annotations: {}}

playermgr:
  enabled: true

lobby:
  enabled: true
  # Host ports, so each machine holds one Lobby.
  ports: {tcp: 7200, http: 7280}
  # An old pod must be able to go first, or an upgrade would wait for a spare machine.
  rollingUpdate: {maxUnavailable: 1}
  resources:
    requests: {cpu: 500m, memory: 512Mi}

battlemgr:
  # The stream entrance's name and Service. They are needed once a pool has apps.
  publicHost: ""
  service: {type: LoadBalancer, httpPort: 8090, annotations: {}}

# Pools of Battle workers, each a Deployment. `default: null` leaves this one out.
workers:
  default: {}

# What each pool starts from.
workerDefaults:
  # Host ports, so each machine holds one worker of a pool. UDP takes the number of tcp.
  # node and ops are host ports only under hostNetwork.
  ports: {tcp: 7300, http: 7380, node: 7000, ops: 7001}
  # For engines, whose media ports browsers must reach.
  hostNetwork: false
  # Stream apps, as under stream.apps. A pool that has any runs no Go battles.
  apps: {}
  # A container whose engine dials $(STREAMER_URL), for the pool's one app with a streamer_port.
  sidecar: {}
  # The keys of scaling.pools.NAME, such as min and max, in place of replicas. See docs/scaling.md.
  autoscale: {}
  rollingUpdate: {maxUnavailable: 1}
  resources:
    requests: {cpu: "1", memory: 512Mi}

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
