name: daytwo
description: Find the Kubernetes bugs that appear after the first install

inputs:
  command:
    description: The daytwo command to run. test runs an operator, check examines manifests and charts, and merge combines the reports of shards.
    default: test
  args:
    description: The command's arguments. Quotes group words. Variables and wildcards are not expanded.
    default: ""
  base:
    description: For check, the git revision to compare with. auto is the pull request's base, and none checks everything.
    default: auto
  working-directory:
    description: The folder that daytwo runs in.
    default: .

runs:
  using: composite
  steps:
    # hashFiles sees nothing outside the workspace, and an action lies outside it.
    - name: Identify daytwo's sources
      id: sources
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        PROGRAM: ${{ inputs.command == 'test' && 'daytwo' || 'daytwo-lite' }}
      run: |
        digest=$(find action.yml go.mod go.sum cmd internal -type f -print0 | LC_ALL=C sort -z | xargs -0 shasum -a 256 | shasum -a 256)
        {
          echo "key=$PROGRAM-$RUNNER_OS-$RUNNER_ARCH-${digest%% *}"
          echo "binary=$RUNNER_TEMP/daytwo-action/$PROGRAM"
          echo "go=$(sed -En 's/^go ([0-9]+\.[0-9]+).*/\1/p' go.mod)"
        } >>"$GITHUB_OUTPUT"

    # Even with the binary cached, since `daytwo test` builds an operator that is in Go.
    - name: Set up Go
      uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with:
        go-version: ${{ steps.sources.outputs.go }}
        cache: false

    # actions/cache itself saves only when the job passes, which one with findings does not.
    - name: Restore daytwo
      id: cache
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.sources.outputs.key }}
        path: ${{ steps.sources.outputs.binary }}

    - name: Build daytwo
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        DAYTWO: ${{ steps.sources.outputs.binary }}
      # The job's own Go settings are meant for its own code.
      run: |
        unset GOFLAGS GOOS GOARCH
        CGO_ENABLED=0 GOWORK=off go build -buildvcs=false -ldflags '-s -w' -o "$DAYTWO" "./cmd/${DAYTWO##*/}"

    - name: Save daytwo
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.sources.outputs.key }}
        path: ${{ steps.sources.outputs.binary }}

    - name: Allow user namespaces
      if: runner.os == 'Linux' && inputs.command == 'test'
      shell: bash
      run: |
        key=kernel.apparmor_restrict_unprivileged_userns
        if [[ $(sysctl -n "$key" 2>/dev/null) == 1 ]]; then
          sudo -n sysctl -w "$key=0" || echo "::warning::Could not set $key=0, which daytwo needs to isolate the operator."
        fi

    - name: Run daytwo
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DAYTWO: ${{ steps.sources.outputs.binary }}
        DAYTWO_COMMAND: ${{ inputs.command }}
        DAYTWO_ARGS: ${{ inputs.args }}
        DAYTWO_BASE: ${{ inputs.base }}
      # setup-go forbids other toolchains, and the operator may need a later one.
      run: GOTOOLCHAIN=auto bash "$GITHUB_ACTION_PATH/packaging/action.sh"
