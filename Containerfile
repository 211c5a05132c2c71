FROM golang:1.26 AS source
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The build has no .git to take a version from.
ARG VERSION
ENV CGO_ENABLED=0 LDFLAGS="-s -w -X github.com/daytwo-k8s/daytwo/internal/cli/cmdline.version=$VERSION"

FROM source AS build-lite
RUN go build -ldflags "$LDFLAGS" -o /root-lite/daytwo-lite ./cmd/daytwo-lite && install -d -m 1777 /root-lite/tmp

# The guard's image.
FROM scratch AS lite
COPY --from=build-lite /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build-lite /root-lite/ /
USER 10001
WORKDIR /work
ENTRYPOINT ["/daytwo-lite"]

FROM source AS build
RUN go build -ldflags "$LDFLAGS" -o /daytwo ./cmd/daytwo

# The default image. It is not scratch, because most CI systems need a shell.
FROM debian:13-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /daytwo /usr/local/bin/daytwo
RUN useradd --uid 10001 --create-home daytwo && install -d -o daytwo /work
USER 10001
WORKDIR /work
ENTRYPOINT ["daytwo"]
