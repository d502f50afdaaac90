# One static binary and the public certificate authorities, run by a user that is not root.
#
#   docker build -f deploy/image/Dockerfile -t muster .
#
# For your own game, build in its module with --build-arg PACKAGE=./path/to/main.
# Keep .git in the context: Go stamps the version from it, and new battles go to the newest build.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG PACKAGE=./cmd/muster
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -ldflags="-s -w" -o /out/usr/local/bin/muster $PACKAGE
RUN install -d -m 1777 /out/tmp && install -d -o 65532 -g 65532 /out/data && \
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt

FROM scratch
COPY --from=build /out/ /
ENV PATH=/usr/local/bin
USER 65532:65532
# Only `muster dev` writes here.
WORKDIR /data
ENTRYPOINT ["/usr/local/bin/muster"]
CMD ["--help"]
