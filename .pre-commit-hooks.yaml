# pre-commit installs this with `go install ./...`, so cmd/daytwo should stay the module's only main package.
- id: daytwo-check
  name: daytwo check
  description: Check the selectors in Kubernetes manifests, kustomizations and Helm charts.
  language: golang
  entry: daytwo check
  # Selectors are judged across files. The paths come from args, or from check.paths in daytwo.yaml.
  pass_filenames: false
  # Deleting a file can leave a selector dangling, and pre-commit's filters do not see deleted files.
  always_run: true
