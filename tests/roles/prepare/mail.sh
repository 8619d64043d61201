# The relay is a real SMTP server on this host, which keeps each message as a file.
install_packages python3-aiosmtpd
resolve_here smtp.example.org chat.example.org
printf '[Service]\nExecStart=python3 /srv/shared/standin/mail_sink.py /srv/shared/inbox\n' \
  >/etc/systemd/system/sink.service
systemctl start sink
