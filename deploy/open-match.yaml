# The Open Match API alone: muster run battlemgr --config open-match.yaml
# It needs no other role and no MySQL. The secret comes from MUSTER_CLUSTER_SECRET.
cluster:
  name: example
  zone: eu-1
zookeeper:
  servers: ["127.0.0.1:2181"]
  session_timeout: 4s
redis:
  url: redis://127.0.0.1:6379/0
node:
  bind: 127.0.0.1
  public_host: 127.0.0.1
openmatch:
  enabled: true
  allow: ["127.0.0.0/8"]         # who may call
  function_hosts: ["127.0.0.1"]  # where a match function or an evaluator may be
