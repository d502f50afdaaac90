#   docker build -t mygame .
#   docker run --network host -e MUSTER_CLUSTER_SECRET mygame run battle --config /etc/muster/cluster.yaml
#
# If go.mod replaces Muster with a folder outside this one, run `go mod vendor` first.
# Keep .git in the context: Go stamps the version from it, and new battles go to the newest build.
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -ldflags="-s -w" -o /out/usr/local/bin/muster .
RUN install -d -m 1777 /out/tmp && install -d -o 65532 -g 65532 /out/data && \
    install -D -m 644 cluster.yaml /out/etc/muster/cluster.yaml && \
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt

FROM scratch
COPY --from=build /out/ /
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /data
# Muster's Helm chart and Compose file look for the binary under this name.
ENTRYPOINT ["/usr/local/bin/muster"]
CMD ["--help"]
