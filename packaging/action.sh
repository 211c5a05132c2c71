#!/usr/bin/env bash
# The last step of action.yml. It prints daytwo's report and then the GitHub annotations,
# and exits with daytwo's exit status.
#
#   DAYTWO          the binary
#   DAYTWO_COMMAND  test, check or merge
#   DAYTWO_ARGS     the arguments; quotes and backslashes group words, and nothing is expanded
#
# macOS runs this with bash 3.2.
set -euo pipefail

# Exit with status 2, because status 1 means that daytwo reported findings.
fail() {
  echo "::error title=daytwo::$1"
  exit 2
}

command -v "${DAYTWO-}" >/dev/null || fail "DAYTWO must name the daytwo binary."
case ${DAYTWO_COMMAND-} in
  test | check | merge) ;;
  *) fail "command must be test, check or merge." ;;
esac

scratch=$(mktemp -d) || fail "Could not make a temporary folder."
trap 'rm -rf "$scratch"' EXIT

# Versions of xargs treat empty input differently, so the command goes in front to keep the input non-empty.
# Every version would keep a line break that follows a backslash, so those are removed first.
line="$DAYTWO_COMMAND ${DAYTWO_ARGS-}"
line=${line//\\$'\n'/}
xargs printf '%s\0' <<<"$line" >"$scratch/words" || fail "Could not split args. Close each quote on the line that opens it."
words=()
while IFS= read -r -d '' word; do
  words+=("$word")
done <"$scratch/words"

# The report quotes objects and logs, which the runner must not interpret as workflow commands.
# The runner reads stdout and stderr in no fixed order, so stderr is redirected to stdout.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
# --report goes first, because what follows a -- is the controller's command.
"$DAYTWO" "${words[0]}" --report "github=$scratch/annotations" "${words[@]:1}" 2>&1 || status=$?
printf '\n::%s::\n' "$token"

# If daytwo could not check, it may not have written the annotations.
if [[ -f $scratch/annotations ]]; then
  cat "$scratch/annotations"
fi
exit "$status"
