- id: daytwo-check
  name: daytwo check
  description: Check the selectors in Kubernetes manifests, kustomizations and Helm charts.
  # The language golang would run `go install ./...`, which compiles the control plane too.
  language: script
  entry: packaging/pre-commit.sh
  # Selectors are judged across files. The paths come from args, or from check.paths in daytwo.yaml.
  pass_filenames: false
  # Deleting a file can leave a selector dangling, and pre-commit's filters do not see deleted files.
  always_run: true
