# Makes this host the controller of a new Active Directory domain. It takes DOMAIN, ADDRESS and PASSWORD_FILE.
if ! [ -e /var/lib/samba/provisioned ]; then
  rm -rf /etc/samba/smb.conf /var/lib/samba/private/*
  # With no NetBIOS and no mDNS, it sends nothing that it was not asked for.
  samba-tool domain provision --quiet --server-role=dc --dns-backend=SAMBA_INTERNAL --use-rfc2307 \
    --realm="$DOMAIN" --domain=LAB --host-ip="$ADDRESS" --option='disable netbios = yes' \
    --option='multicast dns register = no' --option='server services = -nbt -dnsupdate -ntp_signd' \
    --option='prefork children = 1' >/dev/null
  samba_spnupdate
  samba-tool domain passwordsettings set --complexity=off --max-pwd-age=0 >/dev/null
  cat "$PASSWORD_FILE" "$PASSWORD_FILE" | setsid -w samba-tool user setpassword Administrator >/dev/null 2>&1
  touch /var/lib/samba/provisioned
fi
echo "nameserver 127.0.0.1" >/etc/resolv.conf
systemctl enable --quiet --now samba-ad-dc
