# Gives each of river-sonar's incidents a PagerDuty incident of its own. See docs/monitoring.md.
route:
  receiver: phone
  group_by: ['...']
  group_wait: 0s
  group_interval: 10s
receivers:
  - name: phone
    pagerduty_configs:
      - routing_key_file: /etc/prometheus/pagerduty-key
        description: '{{ or .CommonAnnotations.summary .CommonLabels.alertname }}'
        severity: '{{ or .CommonLabels.severity "error" }}'
        client_url: '{{ (index .Alerts 0).GeneratorURL }}'
