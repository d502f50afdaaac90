# Add to game.yaml: each pod has a worker and one engine, which Kubernetes restarts.
# The engine's image needs no Muster, and cannot read the cluster's secrets.
battlemgr:
  publicHost: watch.example.com
workers:
  tour:
    replicas: 1
    hostNetwork: true
    ports: {tcp: 7311, http: 7391, node: 7020, ops: 7021}
    resources:
      requests: {cpu: 100m, memory: 128Mi}
    tolerations: [{key: nvidia.com/gpu, operator: Exists}]
    apps:
      tour:
        streamer_port: 8888
        dialect: "5.5"
        slots: 1
    sidecar:
      image: showroom:latest
      command: [/game/Showroom.sh]
      args: ["-PixelStreamingURL=$(STREAMER_URL)", -RenderOffscreen]
      resources:
        limits: {nvidia.com/gpu: 1}
