version: 2
project_name: daytwo
dist: bin/dist

env:
  - CGO_ENABLED=0

before:
  hooks:
    - go build -o bin/daytwo ./cmd/daytwo
    - mkdir -p bin/completions
    - sh -ec 'for shell in bash zsh fish; do bin/daytwo completion $shell >bin/completions/daytwo.$shell; done'

# Each target compiles Kubernetes again, so DAYTWO_HOST_ONLY=1 skips all but this machine's.
# A target has a build of its own because `skip` takes a template and `ignore` does not.
# Add no -trimpath, tags or gcflags: without them the host's build shares the cache of `go build`.
builds:
  - &build
    id: linux_amd64
    targets: [linux_amd64]
    skip: '{{ and (isEnvSet "DAYTWO_HOST_ONLY") (ne (print .Runtime.Goos "_" .Runtime.Goarch) "linux_amd64") }}'
    main: ./cmd/daytwo
    binary: daytwo
    ldflags:
      - -s -w -X github.com/daytwo-k8s/daytwo/internal/cli/cmdline.version={{.Version}}
  - &linux_arm64
    <<: *build
    id: linux_arm64
    targets: [linux_arm64]
    skip: '{{ and (isEnvSet "DAYTWO_HOST_ONLY") (ne (print .Runtime.Goos "_" .Runtime.Goarch) "linux_arm64") }}'
  - &darwin_amd64
    <<: *build
    id: darwin_amd64
    targets: [darwin_amd64]
    skip: '{{ and (isEnvSet "DAYTWO_HOST_ONLY") (ne (print .Runtime.Goos "_" .Runtime.Goarch) "darwin_amd64") }}'
  - &darwin_arm64
    <<: *build
    id: darwin_arm64
    targets: [darwin_arm64]
    skip: '{{ and (isEnvSet "DAYTWO_HOST_ONLY") (ne (print .Runtime.Goos "_" .Runtime.Goarch) "darwin_arm64") }}'
  - {<<: *build, id: lite_linux_amd64, main: ./cmd/daytwo-lite, binary: daytwo-lite}
  - {<<: *linux_arm64, id: lite_linux_arm64, main: ./cmd/daytwo-lite, binary: daytwo-lite}
  - {<<: *darwin_amd64, id: lite_darwin_amd64, main: ./cmd/daytwo-lite, binary: daytwo-lite}
  - {<<: *darwin_arm64, id: lite_darwin_arm64, main: ./cmd/daytwo-lite, binary: daytwo-lite}

archives:
  - &archive
    id: daytwo
    ids: &daytwo [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - docs
  - <<: *archive
    id: daytwo-lite
    ids: [lite_linux_amd64, lite_linux_arm64, lite_darwin_amd64, lite_darwin_arm64]
    name_template: daytwo-lite_{{ .Version }}_{{ .Os }}_{{ .Arch }}

# This fails if no Linux binary was built. For a Mac's own archive alone, pass --skip=nfpm.
nfpms:
  - formats: [deb]
    ids: *daytwo
    maintainer: The daytwo authors
    description: Find the Kubernetes bugs that appear after the first install
    license: Apache-2.0
    section: devel
    bindir: /usr/bin
    contents:
      - src: daytwo
        dst: /usr/bin/kubectl-daytwo
        type: symlink
      - src: packaging/kubectl_complete-daytwo
        dst: /usr/bin/kubectl_complete-daytwo
        file_info: {mode: 0755}
      - src: bin/completions/daytwo.bash
        dst: /usr/share/bash-completion/completions/daytwo
        file_info: &readable {mode: 0644}
      - src: bin/completions/daytwo.zsh
        dst: /usr/share/zsh/vendor-completions/_daytwo
        file_info: *readable
      - src: bin/completions/daytwo.fish
        dst: /usr/share/fish/vendor_completions.d/daytwo.fish
        file_info: *readable
      - src: LICENSE
        dst: /usr/share/doc/daytwo/copyright
        file_info: *readable

checksum:
  name_template: checksums.txt

# Nothing is published, so the clone needs no remote on a forge.
release:
  disable: true
changelog:
  disable: true
