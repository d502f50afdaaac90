# Settings for a cluster on real stores: mygame run ROLE --config cluster.yaml
# Give every node the same secret in MUSTER_CLUSTER_SECRET. `go run . dev` needs none of this.
zookeeper:
  servers: ["127.0.0.1:2181"]
redis:
  url: redis://127.0.0.1:6379/0
mysql:
  shards:
    - root@tcp(127.0.0.1:3306)/muster_0
node:
  # To take players from other machines, bind 0.0.0.0 and give the name by which they reach this one.
  bind: 127.0.0.1
  public_host: 127.0.0.1
modes:
  duel:
    time_limit: 1m
