# /etc/muster/cluster.yaml. Only the two addresses under node differ between machines.
cluster:
  secret_file: /etc/muster/cluster_secret
zookeeper:
  servers: ["10.0.0.2:2181"]
redis:
  url: redis://10.0.0.2:6379/0
mysql:
  shards: ["muster@tcp(10.0.0.2:3306)/muster_0"]
  password_file: /etc/muster/mysql_password
node:
  public_host: play.example.com # this machine as players see it
  private_bind: 10.0.0.11       # and as other nodes do
lobby:
  port: 7200
  http_port: 7280
battle:
  port: 7300
  udp_port: 7300
  http_port: 7380
log:
  format: json
