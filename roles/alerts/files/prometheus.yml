---
# Managed by Motley. Changes made here are lost.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules.yml, more-rules.yml]
alerting:
  alertmanagers:
    - static_configs: [{targets: ["127.0.0.1:9093"]}]
scrape_configs:
  - job_name: motley
    file_sd_configs: [{files: [targets.json]}]
    # Only what the rules need, which keeps a large cluster cheap.
    params: {"collect[]": [textfile, edac]}
    metric_relabel_configs: [{source_labels: [__name__], regex: (motley|node)_.*, action: keep}]
