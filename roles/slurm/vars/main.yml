---
slurm_by_os:
  debian:
    packages: [slurm-client]
    log_packages: [logrotate]
    unwanted: []
    plugin_packages:
      acct_gather_energy/ipmi: slurm-wlm-ipmi-plugins
      acct_gather_energy/xcc: slurm-wlm-ipmi-plugins
      acct_gather_profile/hdf5: slurm-wlm-hdf5-plugin
      acct_gather_profile/influxdb: slurm-wlm-influxdb-plugin
      auth/jwt: slurm-wlm-jwt-plugin
      auth/slurm: slurm-wlm-jwt-plugin
      jobcomp/elasticsearch: slurm-wlm-elasticsearch-plugin
      jobcomp/kafka: slurm-wlm-kafka-plugin
      jobcomp/mysql: slurm-wlm-mysql-plugin
  debian12:
    # Its PMIx plugin opens the unversioned libpmix.so.
    packages: [slurm-client, libpmix-dev]
  ubuntu:
    packages: [slurm-client, libpmix-dev]
  debian source:
    packages: [slurm-smd-client, libpmix-dev]
    plugin_packages: {}
  el:
    packages: [slurm, pmix, pmix-devel]
    log_packages: [logrotate, procps-ng, tar]
    # It names the daemons' logs a second time, which logrotate refuses.
    unwanted: [/etc/logrotate.d/slurm]
    plugin_packages: {}
  el openhpc:
    packages: [slurm-ohpc]
slurm_system: "{{ slurm_by_os | motley.hpc.for_os(slurm_os, slurm_origin) }}"
slurm_packages: ["{{ slurm_system.packages }}", "{{ slurm_system.plugin_packages | motley.hpc.pick(slurm_plugins) }}"]
# A source may have given another release than the other hosts have. No daemon has started yet.
slurm_release_test: >-
  conf=$(mktemp); (echo ClusterName=none; echo SlurmctldHost=localhost) >"$conf";
  found=$(SLURM_CONF=$conf "$1" --version); rm "$conf";
  case $found in *" $(cat "$0")."*) ;; *) echo "its packages are $found, and the cluster runs $(cat "$0")"; exit 1;; esac

slurm_state:
  groups:
    - {name: slurm, gid: "{{ slurm_uid }}"}
  users:
    - {name: slurm, uid: "{{ slurm_uid }}", group: slurm}
  packages: ["{{ slurm_system.log_packages }}", "{{ slurm_packages if slurm_install else [] }}"]
  directories:
    - {path: "{{ slurm_conf_dir }}"}
    - {path: /var/log/slurm, owner: slurm, group: slurm}
  files:
    - "{{ slurm_site_files }}"
    # On a configless host a local copy would win over the controller's.
    - path: "{{ slurm_conf_dir }}/slurm.conf"
      template: slurm.conf.j2
      absent: "{{ not slurm_holds_conf }}"
      validate: [env, SLURM_CONF=%s, "{{ slurm_prefix }}/bin/scontrol", show, hostnames, x]
    - {path: "{{ slurm_conf_dir }}/cgroup.conf", template: cgroup.conf.j2, absent: "{{ not slurm_holds_conf }}"}
    - {path: "{{ slurm_conf_dir }}/gres.conf", template: gres.conf.j2, absent: "{{ not slurm_holds_conf }}"}
    - path: "{{ slurm_conf_dir }}/topology.conf"
      template: topology.conf.j2
      keep_existing: "{{ slurm_tables.keeps_topology | default(false) }}"
      when: "{{ slurm_tables.topology | default([]) }}"
    - path: "{{ slurm_conf_dir }}/job_container.conf"
      template: job_container.conf.j2
      when: "{{ slurm_tables.job_container | default([]) }}"
    - path: /etc/profile.d/motley-slurm.sh
      template: profile.sh.j2
      when: "{{ not slurm_install }}"
    - {path: "{item}", absent: true, each: "{{ slurm_system.unwanted }}", when: "{{ slurm_install }}"}
    - path: /etc/motley/slurm-release
      content: "{{ slurm_release }}\n"
      validate: [sh, -c, "{{ slurm_release_test }}", "%s", "{{ slurm_prefix }}/bin/scontrol"]
      when: "{{ slurm_release }}"
  validate_slurm:
    prefix: "{{ slurm_prefix }}"
    conf_dir: "{{ slurm_conf_dir }}"
    mpi: "{{ slurm_mpi }}"
    is_controller: "{{ 'motley_slurmctld' in group_names }}"
