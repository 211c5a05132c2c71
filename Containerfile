FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The build has no .git to take a version from.
ARG VERSION
RUN CGO_ENABLED=0 go build -ldflags "-s -w -X github.com/daytwo-k8s/daytwo/internal/cli.version=$VERSION" -o /daytwo ./cmd/daytwo

# Not scratch: the sandbox needs /tmp, and most CI systems a shell.
FROM debian:13-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /daytwo /usr/local/bin/daytwo
RUN useradd --uid 10001 --create-home daytwo && install -d -o daytwo /work
USER 10001
WORKDIR /work
ENTRYPOINT ["daytwo"]
