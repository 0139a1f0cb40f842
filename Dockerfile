# By default the programs are compiled here. `make image` passes PROGRAMS=prebuilt, and pulls nothing.
ARG PROGRAMS=compiled

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY manifests manifests
COPY pkg pkg
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/gitops-policy-addon/gitops-policy-addon/pkg/buildinfo.stamped=$VERSION" \
    -o /out/ ./cmd/manager ./cmd/agent

FROM scratch AS compiled
COPY --from=build /out/manager /out/agent /

FROM scratch AS prebuilt
ARG TARGETARCH
COPY manager_linux_$TARGETARCH /manager
COPY agent_linux_$TARGETARCH /agent

# Both programs are static and talk only to their API server, whose CA the pod is given.
FROM $PROGRAMS
ARG VERSION=dev
LABEL org.opencontainers.image.title=gitops-policy-addon \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.licenses=Apache-2.0
COPY LICENSE /licenses/LICENSE
USER 65532:65532
ENTRYPOINT ["/manager"]
