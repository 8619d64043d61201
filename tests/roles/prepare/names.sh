# A host as its installer left it. Podman has mounted a file of its own there.
umount /etc/hostname
echo unnamed | tee /etc/hostname | xargs hostname
printf '127.0.0.1 localhost\n192.0.2.7 printer\n' >/etc/hosts
