---
cluster_ssh_by_os:
  debian:
    packages: [openssh-client]
    service: ssh
  el:
    packages: [openssh-clients]
    service: sshd
cluster_ssh_system: "{{ cluster_ssh_by_os | motley.hpc.for_os(cluster_ssh_os) }}"
cluster_ssh_authority_public: "{{ cluster_ssh_authority | motley.hpc.public_key }}"
# Its name comes early, as sshd offers the first key of each type that it reads.
cluster_ssh_sshd_file: /etc/ssh/sshd_config.d/10-motley-cluster.conf
cluster_ssh_key_file: /etc/ssh/motley-login-key

cluster_ssh_state:
  packages: "{{ cluster_ssh_system.packages }}"
  files:
    - path: "{{ cluster_ssh_key_file }}"
      template: key.j2
      secret: true
      mode: "0600"
      when: "{{ cluster_ssh_shared_key }}"
    # ssh and sshd read this second file too, which leaves the first to the site. It comes of a secret.
    - {path: /etc/ssh/ssh_known_hosts2, template: known_hosts.j2, secret: true, when: "{{ cluster_ssh_is_client }}"}
    - {path: /etc/ssh/ssh_config.d/motley.conf, source: ssh.conf, when: "{{ cluster_ssh_is_client }}"}
    - path: "{{ cluster_ssh_sshd_file }}"
      template: sshd.conf.j2
      validate: [/usr/sbin/sshd, -t, -f, "%s"]
  selinux:
    booleans: "{{ ['ssh_keysign'] if cluster_ssh_is_client else [] }}"
  services:
    - name: "{{ cluster_ssh_system.service }}"
      reload_on: ["{{ cluster_ssh_sshd_file }}", "{{ cluster_ssh_key_file }}", /etc/ssh/motley-host-cert.pub]
