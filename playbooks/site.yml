---
# Builds the cluster. `plan`, `render` and `verify` take the roles and their order from here too.
- name: Site
  hosts: localhost
  gather_facts: false
  tasks:
    # Ansible only warns of an inventory that it cannot read, and would then succeed at nothing.
    - name: The site is loaded
      ansible.builtin.assert:
        that: motley_site is defined
        fail_msg: No Motley site is loaded. Give -i SITE/cluster.yml; `motley check` lists its errors.
        quiet: true

    - name: The site is not an example
      ansible.builtin.assert:
        that: not motley_site.example
        fail_msg: "This site is an example (`example: true`), and is never connected to."
        quiet: true

- name: Preflight
  hosts: motley_managed:!motley_offline
  gather_facts: false
  become: true
  pre_tasks:
    - name: No other run is changing the cluster  # noqa: run-once[task]
      motley.hpc.lock:
      run_once: true
  roles: [motley.hpc.preflight]
  post_tasks:
    - name: The controllers know which version of the site is applied  # noqa: run-once[task]
      motley.hpc.lock:
        step: record
      run_once: true
      when: groups.motley_unfit | length == 0

- name: Preflight findings
  hosts: motley_unfit
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: No host is changed while one differs from the site
      ansible.builtin.fail:
        msg: "{{ preflight_found.problems | join('; and ') }}. No host was changed."

- name: Removals
  hosts: motley_slurmctld:!motley_offline
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: What is removed or moved has no jobs  # noqa: run-once[task]
      motley.hpc.slurm_removals:
        kept: "{{ lookup('motley.hpc.table', 'kept') }}"
        members: "{{ lookup('motley.hpc.table', 'members') }}"
        wait: "{{ motley_wait | default(0) }}"
        prefix: "{{ motley_scheduler.prefix }}"
        conf_dir: "{{ motley_scheduler.conf_dir }}"
      run_once: true
      register: motley_removals

    - name: Removed hosts lose the cluster's daemons and secrets  # noqa: run-once[task]
      motley.hpc.retire:
        leaving: "{{ motley_removals.leaving }}"
      run_once: true
      when: motley_removals.leaving | length > 0 and not ansible_check_mode

- name: Early clean-up
  hosts: motley_managed:!motley_offline
  gather_facts: false
  become: true
  tasks:
    - name: Dropped roles that would be in the way of the others are gone
      motley.hpc.cleanup:
        stage: first
        groups: "{{ group_names }}"
        left_to_site: "{{ motley_host.left_to_site }}"
        prefix: "{{ motley_scheduler.prefix }}"
        conf_dir: "{{ motley_scheduler.conf_dir }}"

    # Not with the role's removal, as this change too must undo itself if it cuts Motley off.
    - name: A host without bonds and VLANs in the site has none of Motley's
      motley.hpc.ethernet:
        links: []
      when: "'motley_ethernet' not in group_names and 'ethernet' not in motley_host.left_to_site.roles"

- name: Package sources
  hosts: motley_repositories:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.repositories]

- name: Names
  hosts: motley_names:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.names]

- name: Ethernet
  hosts: motley_ethernet:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.ethernet]

- name: Firewall
  hosts: motley_firewall:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.firewall]

- name: Provisioner
  hosts: motley_provisioner:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.provisioner]

- name: Time
  hosts: motley_chrony:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.chrony]

- name: Directory
  hosts: motley_sssd:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.sssd]

- name: Kernel
  hosts: motley_kernel:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.kernel]

- name: Fabric
  hosts: motley_fabric:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.fabric]

- name: Lustre client
  hosts: motley_lustre_client:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.lustre_client]

- name: LNet
  hosts: motley_lnet:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.lnet]

- name: File server
  hosts: motley_nfs_server:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.nfs_server]

- name: Scratch disks
  hosts: motley_scratch:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.scratch]

- name: Shared folders
  hosts: motley_mounts:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.mounts]

- name: Users
  hosts: motley_users:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.users]

- name: SSH within the cluster
  hosts: motley_cluster_ssh:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.cluster_ssh]

- name: Limits on login nodes
  hosts: motley_user_limits:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.user_limits]

- name: Scratch folders
  hosts: motley_user_scratch:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.user_scratch]

- name: Slurm's packages
  hosts: motley_slurm_build:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurm_build]

- name: Munge
  hosts: motley_munge:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.munge]

- name: Node programs
  hosts: motley_agent:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.agent]

- name: Task prolog
  hosts: motley_task_prolog:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.task_prolog]

- name: GPU changes
  hosts: motley_slurm:!motley_offline
  gather_facts: false
  become: true
  tasks:
    - name: Nodes with jobs keep their GPUs  # noqa: run-once[task]
      motley.hpc.slurm_gpus:
        wanted: "{{ lookup('motley.hpc.table', 'gres') }}"
        chosen: "{{ ansible_play_hosts }}"
        is_rolling: "{{ motley_rolled | default([]) | length > 0 }}"
        controller: "{{ motley_scheduler.controller }}"
        prefix: "{{ motley_scheduler.prefix }}"
        conf_dir: "{{ motley_scheduler.conf_dir }}"
      delegate_to: "{{ motley_scheduler.controller }}"
      run_once: true
      register: motley_gpu_changes
      # A controller that is out of reach is told nothing new, and has been reported.
      ignore_unreachable: true
      when: motley_scheduler.controller in groups.motley_slurmctld | difference(groups.motley_offline)

    - name: Slurm names no task prolog that a node lacks  # noqa: run-once[task]
      motley.hpc.slurm_task_prolog:
        wanted: "{{ lookup('motley.hpc.table', 'task_prolog') }}"
        reached: "{{ ansible_play_hosts }}"
        prefix: "{{ motley_scheduler.prefix }}"
        conf_dir: "{{ motley_scheduler.conf_dir }}"
      delegate_to: "{{ motley_scheduler.controller }}"
      run_once: true
      register: motley_first_task_prolog
      ignore_unreachable: true
      when: motley_scheduler.controller in groups.motley_slurmctld | difference(groups.motley_offline)

- name: GPUs
  hosts: motley_nvidia:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.nvidia]

- name: AMD GPUs
  hosts: motley_amdgpu:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.amdgpu]

- name: Mail
  hosts: motley_mail:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.mail]

- name: Database
  hosts: motley_mariadb:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.mariadb]

# Before Slurm's daemons, as `restore` needs it on a blank host.
- name: Backups
  hosts: motley_backup:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.backup]

- name: Accounting
  hosts: motley_slurmdbd:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurmdbd]

# First, so that settings which the controller rejects reach no other host.
- name: Slurm on the controller
  hosts: motley_slurmctld:&motley_primary:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurm]

- name: Controller
  hosts: motley_slurmctld:&motley_primary:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurmctld]

- name: Slurm on the backup controllers
  hosts: motley_slurmctld:!motley_primary:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurm]

# A backup reads the cluster's id from the primary's state once, as it starts. Without it, it cannot take over
# while slurmdbd is down.
- name: Backup controllers
  hosts: motley_slurmctld:!motley_primary:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurmctld]

# Before the policy, which queries the directory with its settings.
- name: Members
  hosts: motley_members:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.members]

- name: Policy
  hosts: motley_policy:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.policy]

- name: Budgets
  hosts: motley_budgets:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.budgets]

- name: Slurm
  hosts: motley_slurm:!motley_slurmctld:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurm]

- name: Compute nodes
  hosts: motley_slurmd:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.slurmd]

- name: Logins to nodes
  hosts: motley_adopt:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.adopt]

- name: Login nodes
  hosts: motley_login:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.login]

- name: Torque's commands
  hosts: motley_torque:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.torque]

- name: Apptainer
  hosts: motley_apptainer:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.apptainer]

- name: Modules
  hosts: motley_modules:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.modules]

- name: Ganglia
  hosts: motley_ganglia:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.ganglia]

- name: Metrics
  hosts: motley_metrics:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.metrics]

- name: Alerts
  hosts: motley_alerts:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.alerts]

- name: Job usage
  hosts: motley_job_usage:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.job_usage]

- name: Desktops
  hosts: motley_desktop:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.desktop]

- name: Web applications
  hosts: motley_web_app:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.web_app]

- name: Users' tools
  hosts: motley_login_tools:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.login_tools]

- name: The site's packages and files
  hosts: motley_extras:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.extras]

# After the site's files, among which its certificate may be.
- name: Portal
  hosts: motley_portal:!motley_offline
  gather_facts: false
  become: true
  roles: [motley.hpc.portal]

- name: The site's roles
  hosts: motley_site_roles:!motley_offline
  become: true
  tasks:
    - name: The site's own roles are applied
      ansible.builtin.include_role:
        name: "{{ motley_site_role }}"
      loop: "{{ motley_host.site_roles }}"
      loop_control:
        loop_var: motley_site_role

# After all roles, as only then is it known what none of them wants.
- name: Clean-up
  hosts: motley_managed:!motley_offline
  gather_facts: false
  become: true
  tasks:
    - name: Dropped roles and mounts are gone
      motley.hpc.cleanup:
        stage: main
        groups: "{{ group_names }}"
        left_to_site: "{{ motley_host.left_to_site }}"
        prefix: "{{ motley_scheduler.prefix }}"
        conf_dir: "{{ motley_scheduler.conf_dir }}"

    # Each task ends on all hosts before the next begins, so clients have unmounted by now.
    - name: Dropped servers, packages and empty folders are gone
      motley.hpc.cleanup:
        stage: last
        groups: "{{ group_names }}"
        left_to_site: "{{ motley_host.left_to_site }}"
        prefix: "{{ motley_scheduler.prefix }}"
        conf_dir: "{{ motley_scheduler.conf_dir }}"

# Offline nodes are among these hosts, and are not connected to: the controller does the work.
- name: Node states
  hosts: motley_slurmd
  gather_facts: false
  become: true
  tasks:
    # Last, so that only a node that came this far is resumed.
    - name: Nodes take jobs unless the site marks them offline  # noqa: run-once[task]
      motley.hpc.slurm_offline:
        offline: "{{ lookup('motley.hpc.table', 'offline') }}"
        ready: "{{ ansible_play_hosts }}"
        prefix: "{{ motley_scheduler.prefix }}"
        conf_dir: "{{ motley_scheduler.conf_dir }}"
      delegate_to: "{{ motley_scheduler.controller }}"
      run_once: true
      when: motley_scheduler.controller in groups.motley_slurmctld | difference(groups.motley_offline)
