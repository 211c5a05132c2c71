#!/usr/bin/env bash
# Takes the output folder of `make dist`, unpacks the Linux archives and the Debian package,
# and runs each binary outside the source tree.
set -euo pipefail
dist=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")/../examples/manifests/shop.yaml" "$scratch"

(cd "$dist" && sha256sum --check checksums.txt)
cd "$scratch"
tar -xzf "$dist"/daytwo_*.tar.gz
tar -xzf "$dist"/daytwo-lite_*.tar.gz
dpkg-deb --extract "$dist"/daytwo_*.deb root
test -s root/usr/share/bash-completion/completions/daytwo
PATH=$PWD/root/usr/bin:$PATH kubectl_complete-daytwo che | grep '^check'

for program in ./daytwo ./daytwo-lite root/usr/bin/kubectl-daytwo; do
  if ldd "$program" >/dev/null 2>&1; then
    echo "$program is not static" >&2
    exit 1
  fi
  version=$("$program" --version)
  test -f "$dist"/daytwo_"${version##* }"_*.tar.gz
  "$program" check shop.yaml --fail-on never >report.txt
  grep dangling-selector report.txt
done
