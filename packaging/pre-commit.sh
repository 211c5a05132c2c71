#!/bin/sh
# The hook daytwo-check. pre-commit has a clone of this repository for each revision, so one build serves every later run.
set -eu
clone=$(cd "$(dirname "$0")/.." && pwd)
program=$clone/bin/hook/daytwo-lite
if [ ! -x "$program" ]; then
  if ! command -v go >/dev/null; then
    echo "daytwo: the first run of this hook builds daytwo-lite, which needs Go on the PATH" >&2
    exit 2
  fi
  # The user's Go settings are meant for the user's own code. The rename keeps a cut build from being run.
  (
    unset GOFLAGS GOOS GOARCH
    CGO_ENABLED=0 GOWORK=off GOTOOLCHAIN=auto go -C "$clone" build -buildvcs=false -ldflags '-s -w' -o "$program.$$" ./cmd/daytwo-lite
  ) || exit 2
  mv "$program.$$" "$program"
fi
exec "$program" check "$@"
