# The nodes behind nginx.conf. Each runs with --set node.bind=ITS_PRIVATE_ADDRESS,
# and a second Lobby or worker with the ports that nginx.conf has for it.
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
  public_host: play.example.com
  websocket_url: wss://play.example.com/door/{port}/ws
  tls:
    offloaded: true
  trusted_proxies: ["10.0.0.1"] # nginx
  proxy_protocol_tcp: true
lobby:
  port: 7200
  http_port: 7280
battle:
  port: 7300
  udp_port: 7300
  http_port: 7380
stream:
  entrance_url: https://play.example.com/watch
  worker_url: https://play.example.com/door/{port}
  apps:
    showroom:
      command: ["{self}", "standin", "-PixelStreamingURL={streamer_url}"]
