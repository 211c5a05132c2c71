#!/usr/bin/env bash
# The last step of action.yml. It shows daytwo's report, then its GitHub annotations,
# and exits with its status.
#
#   DAYTWO          the binary
#   DAYTWO_COMMAND  test, check or merge
#   DAYTWO_ARGS     the arguments; quotes and backslashes group words, and nothing is expanded
#
# macOS runs this with bash 3.2.
set -euo pipefail

# Status 1 would mean findings.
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

# With the command in front the input is never empty, on which xargs's versions differ.
# They would all keep the line break after a backslash.
line="$DAYTWO_COMMAND ${DAYTWO_ARGS-}"
line=${line//\\$'\n'/}
xargs printf '%s\0' <<<"$line" >"$scratch/words" || fail "Could not split args. Close each quote on the line that opens it."
words=()
while IFS= read -r -d '' word; do
  words+=("$word")
done <"$scratch/words"

# The report quotes objects and logs, which the runner must not take for workflow commands.
# It reads the two streams in no set order, so they are joined.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
# --report goes first, because what follows a -- is the controller's command.
"$DAYTWO" "${words[0]}" --report "github=$scratch/annotations" "${words[@]:1}" 2>&1 || status=$?
printf '\n::%s::\n' "$token"

# A run that could not check may leave no report.
if [[ -f $scratch/annotations ]]; then
  cat "$scratch/annotations"
fi
exit "$status"
