---
job_usage_store: "{{ motley_host.job_usage.store | default('localhost') }}"
job_usage_port: "{{ motley_host.job_usage.port | default(619) }}"
job_usage_records: "{{ motley_host.job_usage.records | default(true) }}"
job_usage_stores: "{{ motley_host.job_usage.stores | default(true) }}"
job_usage_has_scripts: "{{ motley_host.job_usage.has_scripts | default(true) }}"
job_usage_kept_days: "{{ motley_host.job_usage.kept_days | default(0) }}"
job_usage_slurm_conf_dir: "{{ motley_scheduler.conf_dir | default('/etc/slurm') }}"
