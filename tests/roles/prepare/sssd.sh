# A real directory on this host, with a certificate that the host trusts.
install_packages slapd ca-certificates
resolve_here ldap.example.org
mkdir /srv/ldap
cd /srv/ldap
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ldap.example.org \
  -addext subjectAltName=DNS:ldap.example.org -keyout key.pem -out /usr/local/share/ca-certificates/ldap.crt
update-ca-certificates
cat >slapd.conf <<'END'
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile /usr/local/share/ca-certificates/ldap.crt
TLSCertificateKeyFile /srv/ldap/key.pem
database mdb
suffix dc=example,dc=org
directory /srv/ldap
END
slapadd -f slapd.conf <<'END'
dn: dc=example,dc=org
objectClass: domain
dc: example

dn: uid=alice,dc=example,dc=org
objectClass: account
objectClass: posixAccount
uid: alice
cn: alice
uidNumber: 30001
gidNumber: 30100
homeDirectory: /tmp
loginShell: /bin/sh
userPassword: right

dn: cn=physics,dc=example,dc=org
objectClass: posixGroup
cn: physics
gidNumber: 30100
END
systemd-run --unit=directory /usr/sbin/slapd -d0 -f /srv/ldap/slapd.conf -h ldaps://127.0.0.1
