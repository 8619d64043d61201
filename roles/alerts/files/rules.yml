---
# Managed by Motley. Changes made here are lost.
# The targets have the job motley, the labels cluster and host, and a label for each role that matters here.
# While a host is silent, its alerts stay as they were: they would otherwise end, and start again with the host.
groups:
  - name: motley
    interval: 15s
    rules:
      - record: motley:unreachable
        expr: max by (cluster, host, controller, database, router) (up{job="motley"} == 0)

      - record: motley:silent
        expr: max by (cluster, host) (up{job="motley"} unless on (cluster, host) motley_watched)

      - record: motley:slurm_silent
        expr: max by (cluster) (up{job="motley"}) unless on (cluster) (motley_slurm_up == 1)

      - record: motley:slurm_out
        expr: |
          max by (cluster, host, state, reason) (label_replace(motley_slurm_node_out, "host", "$1", "node", "(.*)"))
          or (motley:slurm_out and on (cluster) motley:slurm_silent)

      # Motley is updating the node, or it is in a maintenance window.
      - record: motley:planned
        expr: max by (cluster, host) (motley:slurm_out{state="planned"})

      - alert: ControllerDown
        expr: |
          max by (cluster, host) (motley:unreachable{controller="yes"} or motley_service_up{service="slurmctld"} == 0)
        for: 1m
        keep_firing_for: 1m
        annotations:
          title: A controller is down
          summary: "slurmctld on {{ $labels.host }} does not answer."
          hint: Running jobs go on. Unless another controller has taken over, no job starts.

      - alert: DatabaseDown
        expr: |
          max by (cluster) (motley:unreachable{database="yes"} or motley_service_up{service="accounting"} == 0)
          or max by (cluster) (ALERTS{alertname="DatabaseDown", alertstate="firing"} unless on (cluster) motley_service_up{service="accounting"})
        for: 1m
        keep_firing_for: 1m
        annotations:
          title: Accounting is down
          summary: "slurmdbd or its database does not answer."
          hint: Jobs go on, and the controller keeps their records for now.

      - alert: NodeDown
        expr: |
          max by (cluster, host) (
            motley:unreachable{controller="", database="", router=""} or motley:slurm_out{state="down"}
          ) unless on (cluster, host) motley:planned
        for: 1m
        keep_firing_for: 1m
        annotations:
          title: Down
          summary: >-
            {{ $labels.host }} is down{{ with printf "motley:slurm_out{cluster=%q, host=%q}" $labels.cluster $labels.host | query }}
            ({{ . | first | label "reason" }}){{ end }}.
          hint: "`motley why --host NAME` says what happened there."

      - alert: RouterLost
        expr: |
          max by (cluster, host) (motley:unreachable{router="yes"} or motley_lnet_up{router="yes"} == 0)
          unless on (cluster, host) motley:planned
        for: 1m
        keep_firing_for: 1m
        annotations:
          title: An LNet router is lost
          summary: "The router {{ $labels.host }} is down, or its LNet is."
          hint: Lustre goes on through the other routers, if there are any.

      # For a router that Motley does not manage, or whose fabric has failed.
      - alert: RouteLost
        expr: |
          count by (cluster) (motley_lnet_routes{state="down"} > 0 unless on (cluster, host) motley:planned)
          unless on (cluster) ALERTS{alertname="RouterLost"}
        for: 3m
        keep_firing_for: 1m
        annotations:
          title: LNet routes are down
          summary: "{{ $value }} hosts have a route that is down."
          hint: "`motley status` names them."

      - alert: MountLost
        expr: |
          max by (cluster, host, path) (motley_mount_ok == 0 unless on (cluster, host) motley:planned)
          or max by (cluster, host, path) (ALERTS{alertname="MountLost", alertstate="firing"} and on (cluster, host) motley:silent)
        for: 1m
        keep_firing_for: 1m
        annotations:
          title: A mount is lost
          summary: "{{ $labels.path }} is not mounted on {{ $labels.host }}, or does not answer."
          hint: A compute node takes no jobs until it is back.

      - alert: DiskFilling
        expr: |
          max by (cluster, host, path) (
            motley_disk_used_ratio >= 0.9
            or (motley_disk_used_ratio > 0.87 and on (cluster, host, path) ALERTS{alertname="DiskFilling", alertstate="firing"})
          )
          or max by (cluster, host, path) (ALERTS{alertname="DiskFilling", alertstate="firing"} and on (cluster, host) motley:silent)
        for: 2m
        keep_firing_for: 1m
        annotations:
          title: A disk is filling
          summary: "{{ $labels.path }} on {{ $labels.host }} has passed 90% of its space or inodes."
          hint: The alert ends at 87%.

      - alert: ShareFilling
        expr: |
          max by (cluster, path) (
            motley_share_used_ratio >= 0.9
            or (motley_share_used_ratio > 0.87 and on (cluster, path) ALERTS{alertname="ShareFilling", alertstate="firing"})
          )
        for: 2m
        keep_firing_for: 1m
        annotations:
          title: A share is filling
          summary: "{{ $labels.path }} has passed 90% of its space or inodes."
          hint: The alert ends at 87%.

      - alert: GpuXid
        expr: |
          max by (cluster, host, pci, xid) (time() - motley_gpu_xid_time_seconds < 3600)
          or max by (cluster, host, pci, xid) (ALERTS{alertname="GpuXid", alertstate="firing"} and on (cluster, host) motley:silent)
        for: 0s
        keep_firing_for: 1m
        annotations:
          title: A GPU has reported an error
          summary: "The GPU {{ $labels.pci }} of {{ $labels.host }} has logged Xid {{ $labels.xid }}."
          hint: The alert ends an hour after the last such line. `motley why --host NAME` shows the lines.

      - alert: GpuEcc
        expr: |
          max by (cluster, host, gpu) (motley_gpu_ecc_uncorrected_total > 0)
          or max by (cluster, host, gpu) (ALERTS{alertname="GpuEcc", alertstate="firing"} and on (cluster, host) motley:silent)
        for: 0s
        keep_firing_for: 1m
        annotations:
          title: A GPU's memory has failed
          summary: "GPU {{ $labels.gpu }} of {{ $labels.host }} has uncorrected ECC errors."
          hint: Reset the GPU or reboot the node. If they come back, replace it.

      - alert: MemoryErrors
        expr: |
          max by (cluster, host) (
            node_edac_uncorrectable_errors_total{job="motley"} > 0 or increase(node_edac_correctable_errors_total{job="motley"}[1d]) > 100
          )
          or max by (cluster, host) (ALERTS{alertname="MemoryErrors", alertstate="firing"} and on (cluster, host) motley:silent)
        for: 0s
        keep_firing_for: 1m
        annotations:
          title: Memory errors
          summary: "{{ $labels.host }} has had an uncorrected memory error, or over 100 corrected ones in a day."
          hint: "`motley why --host NAME` shows the kernel's lines, which name the DIMM."

      # Not for a node whose fault has an alert of its own.
      - alert: NodeDrained
        expr: |
          max by (cluster, host) (motley:slurm_out{state="drained"})
          unless on (cluster, host) (
            ALERTS{alertname=~"NodeDown|MountLost|DiskFilling|GpuXid|GpuEcc"}
            unless on (cluster, host) ALERTS{alertname="NodeDrained", alertstate="firing"}
          )
        for: 2m
        keep_firing_for: 1m
        annotations:
          title: Drained
          summary: >-
            {{ $labels.host }} takes no new jobs{{ with printf "motley:slurm_out{cluster=%q, host=%q}" $labels.cluster $labels.host | query }}
            ({{ . | first | label "reason" }}){{ end }}.
          hint: "`motley why --host NAME` says why, and `motley resume --hosts NAME` ends it."

      - alert: BackupLate
        expr: |
          max by (cluster, host) (motley_backup_age_seconds > 26 * 3600)
          or max by (cluster, host) (ALERTS{alertname="BackupLate", alertstate="firing"} and on (cluster, host) motley:silent)
        for: 5m
        keep_firing_for: 1m
        annotations:
          title: A backup is late
          summary: "{{ $labels.host }} has written no backup for over 26 hours."
          hint: "`journalctl -u motley-backup` there says why, and `motley backup` makes one."

      - alert: CertificateExpiring
        expr: |
          max by (cluster, host, path) (motley_certificate_end_time_seconds - time() < 21 * 86400)
          or max by (cluster, host, path) (ALERTS{alertname="CertificateExpiring", alertstate="firing"} and on (cluster, host) motley:silent)
        for: 0s
        keep_firing_for: 1m
        annotations:
          title: A certificate expires
          summary: "{{ $labels.path }} on {{ $labels.host }} has under 21 days left."
          hint: Replace it, and run `motley apply`.

      - alert: TaskFailing
        expr: |
          max by (cluster, host, service) (
            motley_service_up{service=~"motley-.*"} == 0 or motley_service_up{watcher="yes", service=~"prometheus|alertmanager"} == 0
            or label_replace(motley:silent unless on (cluster, host) (motley:unreachable or motley:planned), "service", "motley-collector", "", "")
          )
          or max by (cluster, host, service) (ALERTS{alertname="TaskFailing", alertstate="firing"} and on (cluster, host) motley:unreachable)
        for: 10m
        keep_firing_for: 1m
        annotations:
          title: A task of Motley's keeps failing
          summary: "{{ $labels.service }} on {{ $labels.host }} has been failing for ten minutes."
          hint: "`motley status` and the host's journal say why."
