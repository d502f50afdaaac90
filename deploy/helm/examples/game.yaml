# Go battles on 2 to 10 workers.
config:
  zookeeper:
    servers: ["zookeeper.stores:2181"]
  redis:
    url: redis://redis.stores:6379/0
login:
  publicHost: play.example.com
workers:
  default:
    autoscale: {min: 2, max: 10}
