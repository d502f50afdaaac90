# What every node of compose.yaml shares. After a change: docker compose restart SERVICE
cluster:
  secret_file: /run/secrets/cluster_secret
zookeeper:
  servers: ["zookeeper:2181"]
redis:
  url: redis://redis:6379/0
mysql:
  shards: ["muster@tcp(mariadb:3306)/muster_0"]
  password_file: /run/secrets/mysql_password
node:
  port: 7000
  ops_port: 7001
  connect_timeout: 1m
  drain_timeout: 2m
lobby:
  port: 7200
  http_port: 7280
stream:
  ice:
    secret_file: /run/secrets/turn_secret
    relay_only: true
  apps:
    showroom:
      command: ["{self}", "standin", "-PixelStreamingURL={streamer_url}"]
