---
budgets_settings:
  prefix: "{{ budgets_slurm_prefix }}"
  conf: "{{ budgets_slurm_conf }}"
  periods: "{{ budgets_periods }}"
  longest: "{{ budgets_longest_period }}"
  warning_percent: "{{ budgets_warning_percent }}"
  admins: "{{ budgets_admins }}"
budgets_timer: /etc/systemd/system/motley-budgets.timer

budgets_state:
  files:
    - {path: /usr/local/bin/budget, source: budget.py, mode: "0755"}
    - {path: /etc/motley/budgets.json, template: budgets.json.j2}
    - {path: /etc/systemd/system/motley-budgets.service, source: motley-budgets.service, when: "{{ budgets_reminds }}"}
    - {path: "{{ budgets_timer }}", template: motley-budgets.timer.j2, when: "{{ budgets_reminds }}"}
  services:
    - {name: motley-budgets.timer, restart_on: ["{{ budgets_timer }}"], when: "{{ budgets_reminds }}"}
