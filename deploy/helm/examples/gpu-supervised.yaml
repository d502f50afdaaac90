# Add to game.yaml: each GPU machine has a worker that starts up to four engines.
# The image comes from deploy/image/game.Dockerfile.
battlemgr:
  publicHost: watch.example.com
workers:
  showroom:
    image: {repository: showroom}
    hostNetwork: true
    ports: {tcp: 7310, http: 7390, node: 7010, ops: 7011}
    autoscale: {min: 1, max: 8}
    resources:
      limits: {nvidia.com/gpu: 1}
    tolerations: [{key: nvidia.com/gpu, operator: Exists}]
    securityContext: {readOnlyRootFilesystem: false}
    apps:
      showroom:
        command:
          - /game/Showroom.sh
          - -PixelStreamingURL={streamer_url}
          - -PixelStreamingWebRTCMinPort={min_port}
          - -PixelStreamingWebRTCMaxPort={max_port}
          - -RenderOffscreen
        dialect: "5.5"
        slots: 4
