#!/usr/bin/env bash
# The last step of action.yml. It prints daytwo's report and then the GitHub annotations,
# writes the job summary, and exits with daytwo's exit status.
#
#   DAYTWO          the binary
#   DAYTWO_COMMAND  test, check or merge
#   DAYTWO_ARGS     the arguments; quotes and backslashes group words, and nothing is expanded
#   DAYTWO_BASE     for check: a git revision, auto or none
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

# names_earlier_version succeeds if the arguments or daytwo.yaml already say what to compare with.
names_earlier_version() {
  local word
  for word in "${words[@]}"; do
    case ${word%%=*} in
      --base | --from | --cluster | --config) return 0 ;;
    esac
  done
  grep -qsE '(^|[[:space:]{,])(base|from):' daytwo.yaml
}

# pull_request_base prints the revision, and deepens a shallow clone as far as needed. If a fetch fails, daytwo says what to run.
pull_request_base() {
  local shallow
  shallow=$(git rev-parse --is-shallow-repository)
  if [[ ${GITHUB_EVENT_NAME-} == pull_request && $(git rev-parse HEAD) == "${GITHUB_SHA-}" ]]; then
    # HEAD merges the pull request into its base.
    [[ $shallow == false ]] || git fetch --quiet --no-tags --depth=2 origin "$GITHUB_SHA" >&2 || true
    echo 'HEAD^1'
  else
    [[ $shallow == false ]] || git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)" \
      "+refs/heads/$GITHUB_BASE_REF:refs/remotes/origin/$GITHUB_BASE_REF" >&2 || true
    echo "origin/$GITHUB_BASE_REF"
  fi
}

added=(--report "github=$scratch/annotations" --report "markdown=$scratch/summary")
if [[ $DAYTWO_COMMAND == check ]]; then
  case ${DAYTWO_BASE:-none} in
    none) ;;
    auto)
      if [[ -n ${GITHUB_BASE_REF-} ]] && git rev-parse HEAD >/dev/null 2>&1 && ! names_earlier_version; then
        added+=(--base "$(pull_request_base)")
      fi
      ;;
    *) added+=(--base "$DAYTWO_BASE") ;;
  esac
fi

# The report quotes objects and logs, which the runner must not interpret as workflow commands.
# The runner reads stdout and stderr in no fixed order, so stderr is redirected to stdout.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
# The added flags go first, because what follows a -- is the controller's command.
"$DAYTWO" "${words[0]}" "${added[@]}" "${words[@]:1}" 2>&1 || status=$?
printf '\n::%s::\n' "$token"

# If daytwo could not check, it may not have written the annotations.
if [[ -f $scratch/annotations ]]; then
  cat "$scratch/annotations"
fi
if [[ -f $scratch/summary && -n ${GITHUB_STEP_SUMMARY-} ]]; then
  cat "$scratch/summary" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
