---
budgets_slurm_prefix: "{{ motley_scheduler.prefix | default('/usr') }}"
budgets_slurm_conf: "{{ motley_host.slurm_conf | default('/etc/slurm/slurm.conf') }}"
budgets_periods: "{{ motley_budgets.periods | default([]) }}"
budgets_longest_period: "{{ motley_budgets.longest | default('quarter') }}"
budgets_reminds: "{{ motley_host.is_serving | default(false) }}"
budgets_warning_percent: 80
budgets_admins: "{{ motley_budgets.admins | default([]) }}"
budgets_seconds: 300
