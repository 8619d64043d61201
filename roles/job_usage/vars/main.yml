---
job_usage_settings:
  store: "{{ job_usage_store }}"
  port: "{{ job_usage_port }}"
  has_scripts: "{{ job_usage_has_scripts }}"
  kept_days: "{{ job_usage_kept_days }}"
job_usage_program:
  - "{{ 'motley.node' | motley.hpc.package_files('/usr/local/lib/motley/node') }}"
  - /etc/motley/job-usage.json
job_usage_recorder_unit: /etc/systemd/system/motley-usage-recorder.service
job_usage_store_unit: /etc/systemd/system/motley-usage-store.service

job_usage_state:
  files:
    - {path: /etc/motley/job-usage.json, template: job-usage.json.j2}
    - {path: "{{ job_usage_recorder_unit }}", template: motley-usage-recorder.service.j2, when: "{{ job_usage_records }}"}
    - {path: "{{ job_usage_store_unit }}", template: motley-usage-store.service.j2, when: "{{ job_usage_stores }}"}
    # The epilog first, as it undoes what the prolog does.
    - path: "{{ job_usage_slurm_conf_dir }}/motley-{item}.d/00-usage"
      source: "{item}"
      mode: "0755"
      each: [epilog, prolog]
      when: "{{ job_usage_records and job_usage_has_scripts }}"
  services:
    - name: motley-usage-store
      restart_on: ["{{ job_usage_store_unit }}", "{{ job_usage_program }}"]
      health_check: [/usr/local/sbin/motley-node, usage, show, "0:0:0"]
      when: "{{ job_usage_stores }}"
    - name: motley-usage-recorder
      restart_on: ["{{ job_usage_recorder_unit }}", "{{ job_usage_program }}"]
      when: "{{ job_usage_records }}"
