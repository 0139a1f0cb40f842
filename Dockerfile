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
    -ldflags "-s -w -X github.com/gitops-policy-addon/gitops-policy-addon/pkg/version.stamped=$VERSION" \
    -o /out/ ./cmd/manager ./cmd/agent

# Both programs are static and talk only to their API server, whose CA the pod is given.
FROM scratch
COPY LICENSE /licenses/LICENSE
COPY --from=build /out/manager /out/agent /
USER 65532:65532
ENTRYPOINT ["/manager"]
