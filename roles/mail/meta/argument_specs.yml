---
argument_specs:
  main:
    short_description: Sends Slurm's mail through a relay, with what each job used
    description:
      - >-
        `motley-mail` is Slurm's MailProg. It queues each message, and a service sends it. While the relay is down, messages wait for up to three days. No
        mail server is installed.
      - In a site that has `mail`, the controllers get it.
    options:
      mail_slurm_prefix:
        description: The folder that holds Slurm's bin and sbin folders.
      mail_slurm_conf_dir:
        description: The folder that holds slurm.conf.
      mail_slurm_uid:
        description: The uid and gid of the slurm user, who sends the mail.
        type: int
      mail_relay:
        description: The name of the SMTP server.
        required: true
      mail_port:
        description: Its port.
        type: int
      mail_domain:
        description: The domain of an address that has none.
        required: true
      mail_sender:
        description: The address that mail comes from. Empty for slurm at that domain.
      mail_uses_tls:
        description: Whether mail goes only over TLS, with a valid certificate.
        type: bool
      mail_user:
        description: The name to log in to the server with. Empty for none.
      mail_password:
        description: That user's password.
        no_log: true
    examples: |
      - name: The controller can send mail
        hosts: head1
        become: true
        vars:
          mail_relay: smtp.example.org
          mail_domain: example.org
        roles:
          - motley.hpc.mail
