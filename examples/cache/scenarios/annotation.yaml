# The Redis operator's bug: a Service's annotations work only at creation.
scenarios:
  - name: scraping is switched on and off
    steps:
      - patch: {spec: {metricsAnnotations: {prometheus.io/scrape: "true"}}}
      - expect:
          kind: Service
          metadata:
            name: carts-metrics
            annotations: {prometheus.io/scrape: "true"}
      - patch: {spec: {metricsAnnotations: null}}
