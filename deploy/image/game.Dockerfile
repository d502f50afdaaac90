# A packaged Unreal game and Muster in one image, for a worker with an NVIDIA GPU.
# The context is the folder that packaging for Linux made, the one that holds Showroom.sh:
#
#   docker build -f deploy/image/game.Dockerfile -t showroom ~/Packaged/Linux
#
# It runs as a worker that supervises /game/Showroom.sh, or with that as its command, as a sidecar.
ARG MUSTER_IMAGE=muster
FROM $MUSTER_IMAGE AS node

FROM ubuntu:24.04
# The driver's own libraries are mounted by the NVIDIA Container Toolkit; these load them.
RUN apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates tini libvulkan1 libegl1 libgl1 libx11-6 libxext6 && \
    rm -rf /var/lib/apt/lists/* && \
    groupadd --gid 65532 muster && useradd --uid 65532 --gid 65532 --create-home --no-log-init muster
# video is the encoder, and utility is nvidia-smi, from which the GPU metrics come.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,display,graphics,utility,video

# The engine writes into its own folder, and refuses to run as root.
COPY --chown=65532:65532 . /game
COPY --from=node /usr/local/bin/muster /usr/local/bin/muster
USER 65532:65532
WORKDIR /game
# tini reaps an engine whose start script has ended before it, and signals only Muster, which drains.
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/muster"]
CMD ["--help"]
