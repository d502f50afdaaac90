# A whole cluster on one machine. See docs/deploy.md.
#
#   ./setup.sh 192.168.1.20     # this machine as players see it
#   docker compose up --build --wait
name: muster

x-node: &node
  image: ${IMAGE:-muster}
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than node.drain_timeout.
  stop_grace_period: 3m
  configs:
    - {source: cluster, target: /etc/muster/cluster.yaml}
  secrets: [cluster_secret, mysql_password, turn_secret]
  networks: [default, stores]
  healthcheck:
    test: [CMD, muster, ready, --config, /etc/muster/cluster.yaml]
    interval: 5s
    start_period: 3m
  depends_on: &stores
    zookeeper: {condition: service_healthy}
    redis: {condition: service_healthy}
    mariadb: {condition: service_healthy}

x-environment: &environment
  MUSTER_NODE_PUBLIC_HOST: ${PUBLIC_HOST:?run ./setup.sh first}
  MUSTER_STREAM_ICE_URLS: turn:${PUBLIC_HOST}:3478,turn:${PUBLIC_HOST}:3478?transport=tcp

# A hop gives the port that a node listens on, so each is published under its own number.
x-worker: &worker
  <<: *node
  command: [run, battle, --config, /etc/muster/cluster.yaml]
  networks: [default, stores, media]
  # Compose stops in the opposite order, so the last results still reach their players.
  depends_on:
    <<: *stores
    playermgr: {condition: service_started}
    lobby: {condition: service_started}

services:
  login:
    <<: *node
    build: {context: ../.., dockerfile: deploy/image/Dockerfile}
    command: [run, login, --config, /etc/muster/cluster.yaml]
    environment: {<<: *environment, MUSTER_NODE_PRIVATE_HOST: login}
    ports: ["7100:7100", "7180:7180"]

  playermgr:
    <<: *node
    command: [run, playermgr, --config, /etc/muster/cluster.yaml]
    environment: {<<: *environment, MUSTER_NODE_PRIVATE_HOST: playermgr}

  lobby:
    <<: *node
    command: [run, lobby, --config, /etc/muster/cluster.yaml]
    environment: {<<: *environment, MUSTER_NODE_PRIVATE_HOST: lobby}
    ports: ["7200:7200", "7280:7280"]

  battlemgr:
    <<: *node
    command: [run, battlemgr, --config, /etc/muster/cluster.yaml]
    environment: {<<: *environment, MUSTER_NODE_PRIVATE_HOST: battlemgr}
    ports: ["8090:8090", "127.0.0.1:7190:7190"]

  battle-1:
    <<: *worker
    environment:
      <<: *environment
      MUSTER_NODE_PRIVATE_HOST: battle-1
      MUSTER_BATTLE_PORT: 7300
      MUSTER_BATTLE_UDP_PORT: 7300
      MUSTER_BATTLE_HTTP_PORT: 7380
    ports: ["7300:7300", "7300:7300/udp", "7380:7380"]

  battle-2:
    <<: *worker
    environment:
      <<: *environment
      MUSTER_NODE_PRIVATE_HOST: battle-2
      MUSTER_BATTLE_PORT: 7301
      MUSTER_BATTLE_UDP_PORT: 7301
      MUSTER_BATTLE_HTTP_PORT: 7381
    ports: ["7301:7301", "7301:7301/udp", "7381:7381"]

  zookeeper:
    image: zookeeper:3.8
    restart: unless-stopped
    environment: {ZOO_ADMINSERVER_ENABLED: "false", ZOO_AUTOPURGE_PURGEINTERVAL: 24}
    volumes: ["zookeeper-data:/data", "zookeeper-log:/datalog"]
    networks: [stores]
    healthcheck: {test: [CMD, zkServer.sh, status], interval: 10s, start_period: 1m}

  redis:
    image: redis:7
    restart: unless-stopped
    # All that Muster keeps here expires or is rebuilt.
    command: [redis-server, --save, ""]
    networks: [stores]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 5s}

  mariadb:
    image: mariadb:10.11
    restart: unless-stopped
    environment:
      MARIADB_ROOT_PASSWORD_FILE: /run/secrets/mysql_root_password
      MARIADB_USER: muster
      MARIADB_PASSWORD_FILE: /run/secrets/mysql_password
      MARIADB_DATABASE: muster_0
    secrets: [mysql_root_password, mysql_password]
    volumes: ["mariadb:/var/lib/mysql"]
    networks: [stores]
    healthcheck: {test: [CMD, healthcheck.sh, --connect, --innodb_initialized], interval: 5s, start_period: 2m}

  # Browsers cannot reach an engine inside a container, so video goes through this relay.
  # Its peers are on the media network, and so it needs no range of published ports.
  coturn:
    image: coturn/coturn:4.6
    restart: unless-stopped
    command:
      - -c
      - /run/secrets/turnserver.conf
      - --log-file=stdout
      - --relay-ip=172.30.77.2
      - --denied-peer-ip=0.0.0.0-255.255.255.255
      - --allowed-peer-ip=172.30.77.128-172.30.77.254
    secrets: [turnserver.conf]
    networks:
      turn: {}
      media: {ipv4_address: 172.30.77.2}
    ports: ["3478:3478", "3478:3478/udp"]

networks:
  stores: {internal: true}
  turn: {}
  media:
    internal: true
    ipam:
      config: [{subnet: 172.30.77.0/24, gateway: 172.30.77.1, ip_range: 172.30.77.128/25}]

configs:
  cluster: {file: cluster.yaml}

secrets:
  cluster_secret: {file: secrets/cluster_secret}
  mysql_password: {file: secrets/mysql_password}
  mysql_root_password: {file: secrets/mysql_root_password}
  turn_secret: {file: secrets/turn_secret}
  turnserver.conf: {file: secrets/turnserver.conf}

volumes:
  zookeeper-data:
  zookeeper-log:
  mariadb:
