---
adopt_by_os:
  debian:
    packages: [libpam-slurm-adopt]
    before: ["@include common-auth"]
    after:
      - "@include common-account"
      - session required pam_loginuid.so
      - session optional pam_keyinit.so force revoke
      - "@include common-session-noninteractive"
      - session required pam_limits.so
      - session required pam_env.so
      - session required pam_env.so envfile=/etc/default/locale
      - "@include common-password"
  debian source:
    packages: [slurm-smd-libpam-slurm-adopt]
  el:
    packages: [slurm-pam_slurm]
    # sshd's file is not one of authselect's.
    before:
      - auth substack password-auth
      - auth include postlogin
      - account required pam_sepermit.so
    after:
      - account include password-auth
      - password include password-auth
      - session required pam_selinux.so close
      - session required pam_loginuid.so
      - session required pam_selinux.so open env_params
      - session required pam_namespace.so
      - session optional pam_keyinit.so force revoke
      - session required pam_limits.so
      - session required pam_unix.so
      - -session optional pam_sss.so
      - session include postlogin
  el openhpc:
    packages: [slurm-pam_slurm-ohpc]
adopt_system: "{{ adopt_by_os | motley.hpc.for_os(adopt_os, adopt_origin) }}"
adopt_free_users: "{{ adopt_admins | motley.hpc.always_admitted(ansible_user | default('root')) }}"

adopt_state:
  when: "{{ adopt_enabled | bool }}"
  packages: "{{ adopt_system.packages if adopt_install else [] }}"
  files:
    - {path: /etc/pam.d/sshd, template: sshd.j2}
  selinux:
    # sshd reaches each step's daemon through a socket in slurmd's spool folder.
    rules:
      - (allow sshd_t var_lib_t (dir (getattr open read search)))
      - (allow sshd_t var_lib_t (file (getattr open read)))
      - (allow sshd_t var_lib_t (sock_file (getattr write)))
      - (allow sshd_t var_run_t (file (getattr open read)))
      - (allow sshd_t var_run_t (lnk_file (read)))
      - (allow sshd_t var_run_t (sock_file (getattr write)))
      - (allow sshd_t unconfined_service_t (unix_stream_socket (connectto)))
