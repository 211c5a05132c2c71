# One set of flags everywhere: each other set compiles Kubernetes again.
export CGO_ENABLED := 0

LINT_VERSION := v2.15.0
MYPY_VERSION := 2.5.0
LINT := $(CURDIR)/bin/golangci-lint-$(LINT_VERSION)
MODULES := . owned daytwotest examples
# The race detector needs cgo, so it leaves out the packages that link the control plane.
RACE_PACKAGES = $(shell go list ./internal/... | grep -Ev '/(sandbox|etcd|local|testrun|cli|e2e)$$')

.PHONY: build test race lint vet format-check tidy-check other-languages browser docs dist dist-check check

build:
	go build -o bin/daytwo ./cmd/daytwo

# e2e runs on its own. Beside the tests of cli, both take longer than one after the other.
test:
	go test -timeout 60m $$(go list ./... | grep -v '/e2e$$')
	go test -timeout 60m ./internal/e2e
	for module in $(filter-out .,$(MODULES)); do go -C $$module test -timeout 60m ./... || exit; done

race:
	CGO_ENABLED=1 go test -race $(RACE_PACKAGES)
	CGO_ENABLED=1 go -C owned test -race -timeout 30m ./...

vet:
	for module in $(MODULES); do go -C $$module vet ./... || exit; done

lint: $(LINT)
	for module in $(MODULES); do (cd $$module && $(LINT) run --config $(CURDIR)/.golangci.yaml ./...) || exit; done

format-check:
	@files=$$(gofmt -l cmd internal owned daytwotest examples); test -z "$$files" || { echo "not formatted: $$files"; exit 1; }

# `go install MODULE@VERSION` refuses a module with a replace line, and needs every
# requirement to exist.
tidy-check:
	for module in $(MODULES); do go -C $$module mod tidy -diff || exit; done
	! grep -n '^replace' go.mod owned/go.mod daytwotest/go.mod
	! grep -n 'k8s.io/kubernetes ' owned/go.sum daytwotest/go.sum
	! grep -n 'controller-runtime' daytwotest/go.sum
	go list -m all >/dev/null

# These need Python, a JDK and Maven, which the tests above do not.
other-languages:
	python3 -m venv examples/python/.venv
	examples/python/.venv/bin/pip install --quiet --requirement examples/python/requirements.txt mypy==$(MYPY_VERSION)
	examples/python/.venv/bin/mypy --strict --untyped-calls-exclude kubernetes --cache-dir /dev/null examples/python
	go test -timeout 30m ./internal/cli -run TestOtherLanguages -other-languages

# This needs Chromium.
browser:
	go test -timeout 30m ./internal/cli -run TestHTMLReportInChromium -browser

# The pages and schemas that come from the code. The tests fail when they have drifted.
docs:
	go test ./internal/cli ./internal/report -run 'TestGeneratedPages|TestPublishedSchema|TestStoredReports' -update

# This machine's archive, and on Linux its Debian package, in bin/dist. This needs GoReleaser.
dist:
	DAYTWO_HOST_ONLY=1 goreleaser release --snapshot --clean $(if $(filter Linux,$(shell uname -s)),,--skip=nfpm)

dist-check: dist
	packaging/try.sh bin/dist

check: format-check tidy-check vet lint test race other-languages browser dist-check

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@
