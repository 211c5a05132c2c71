version: 1
baseline: reports/baseline.json
artifacts: /var/artifacts
only: [install]
reports: {sarif: a.sarif}
