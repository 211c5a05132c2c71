version: "2"

run:
  timeout: 30m

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, lll, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    lll: {line-length: 140, tab-width: 4}
    depguard:
      rules:
        control-plane:
          files: ["!**/internal/sandbox/**", "!**/internal/update/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: "takes minutes to compile; only internal/sandbox and internal/update may import it"}
            - {pkg: go.etcd.io, desc: only internal/sandbox may import it}
        real-servers:
          deny:
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against the sandbox}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: test against the sandbox}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against the sandbox}
        # The layers: each package may import these of ours and no others.
        # internal/cli and internal/e2e may import any package.
        evidence:
          files: ["**/internal/evidence/**"]
          list-mode: lax
          deny: &ours [{pkg: github.com/daytwo-k8s/daytwo, desc: "breaks the layers in docs/development.md"}]
        source:
          files: ["**/internal/source/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/reconnect
        survey:
          files: ["**/internal/survey/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/download
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/gitops
            - github.com/daytwo-k8s/daytwo/internal/revision
            - github.com/daytwo-k8s/daytwo/internal/selector
            - github.com/daytwo-k8s/daytwo/internal/source
            - github.com/daytwo-k8s/daytwo/internal/update
        reconnect:
          files: ["**/internal/reconnect/**"]
          list-mode: lax
          deny: *ours
        gitops:
          files: ["**/internal/gitops/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/source
        revision:
          files: ["**/internal/revision/**"]
          list-mode: lax
          deny: *ours
        update:
          files: ["**/internal/update/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
        config:
          files: ["**/internal/config/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/download
            - github.com/daytwo-k8s/daytwo/internal/image
            - github.com/daytwo-k8s/daytwo/internal/source
        image:
          files: ["**/internal/image/**"]
          list-mode: lax
          deny: *ours
        download:
          files: ["**/internal/download/**"]
          list-mode: lax
          deny: *ours
        project:
          files: ["**/internal/project/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/probe
            - github.com/daytwo-k8s/daytwo/internal/source
        selector:
          files: ["**/internal/selector/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
        finding:
          files: ["**/internal/finding/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
        rule:
          files: ["**/internal/rule/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/finding
            - github.com/daytwo-k8s/daytwo/internal/selector
        guard:
          files: ["**/internal/guard/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/finding
            - github.com/daytwo-k8s/daytwo/internal/rule
            - github.com/daytwo-k8s/daytwo/internal/selector
        exhibit:
          files: ["**/internal/exhibit/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/finding
            - github.com/daytwo-k8s/daytwo/internal/selector
        report:
          files: ["**/internal/report/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/exhibit
            - github.com/daytwo-k8s/daytwo/internal/finding
        sandbox:
          files: ["**/internal/sandbox/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/sandbox/etcd
        install:
          files: ["**/internal/install/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/source
        launch:
          files: ["**/internal/launch/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/supervisor
        supervisor:
          files: ["**/internal/supervisor/**"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/unix, github.com/moby/sys/mountinfo, github.com/cyphar/filepath-securejoin]
        timing:
          files: ["**/internal/timing/**"]
          list-mode: lax
          deny: *ours
        probe:
          files: ["**/internal/probe/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
        scenario:
          files: ["**/internal/scenario/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/probe
            - github.com/daytwo-k8s/daytwo/internal/selector
        env:
          files: ["**/internal/env/*.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
        local:
          files: ["**/internal/env/local/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/env$
            - github.com/daytwo-k8s/daytwo/internal/image
            - github.com/daytwo-k8s/daytwo/internal/install
            - github.com/daytwo-k8s/daytwo/internal/launch
            - github.com/daytwo-k8s/daytwo/internal/sandbox
            - github.com/daytwo-k8s/daytwo/internal/source
        existing:
          files: ["**/internal/env/existing/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/env$
            - github.com/daytwo-k8s/daytwo/internal/reconnect
        observe:
          files: ["**/internal/observe/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/env$
        engine:
          files: ["**/internal/engine/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/env$
            - github.com/daytwo-k8s/daytwo/internal/observe
            - github.com/daytwo-k8s/daytwo/internal/scenario
            - github.com/daytwo-k8s/daytwo/internal/source
            - github.com/daytwo-k8s/daytwo/internal/timing
        userscenario:
          files: ["**/internal/userscenario/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/config
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/exhibit
            - github.com/daytwo-k8s/daytwo/internal/finding
            - github.com/daytwo-k8s/daytwo/internal/source
        testrun:
          files: ["**/internal/testrun/**"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/daytwo-k8s/daytwo/internal/evidence
            - github.com/daytwo-k8s/daytwo/internal/engine
            - github.com/daytwo-k8s/daytwo/internal/env
            - github.com/daytwo-k8s/daytwo/internal/finding
            - github.com/daytwo-k8s/daytwo/internal/rule
            - github.com/daytwo-k8s/daytwo/internal/scenario
            - github.com/daytwo-k8s/daytwo/internal/source
            - github.com/daytwo-k8s/daytwo/internal/timing
