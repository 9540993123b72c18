apiVersion: 1
providers:
  - name: hotpages
    type: file
    options:
      path: /etc/grafana/dashboards
