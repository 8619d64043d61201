---
task_prolog_chooser: /usr/local/lib/motley/job-network

task_prolog_state:
  files:
    - {path: "{{ task_prolog_chooser }}", source: job_network.py, mode: "0755"}
    - {path: "{{ task_prolog_conf_dir }}/motley-task-prolog.d/10-session", source: session, mode: "0755"}
    - {path: "{{ task_prolog_conf_dir }}/motley-task-prolog.d/50-network", template: network.j2, mode: "0755"}
