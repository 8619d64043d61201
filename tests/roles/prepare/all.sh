# Runs on each host before the play. ROLE.sh in this folder, if there is one, follows in the same shell.
# The working folder is the playbook's, which the hosts share with the machine that runs Ansible.
cd /srv/shared

# In place of a name server, and of a route to the package mirror.
echo "$HOSTS" >>/etc/hosts
echo "Acquire::http::Proxy \"http://$PROXY:$PROXY_PORT\";" >/etc/apt/apt.conf.d/00lab-proxy

# Installs what a test needs, such as a client. No daemon starts.
install_packages() {
  apt-get -qq update
  SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends install "$@"
}

# Makes names of an example lead to this host.
resolve_here() { echo "127.0.0.1 $*" >>/etc/hosts; }

# neighbour NAME OWN_ADDRESS ITS_ADDRESS: another machine on a cable to this host, as a network namespace.
neighbour() {
  ip netns add "$1"
  ip link add "to-$1" type veth peer name eth0 netns "$1"
  ip address add "$2" dev "to-$1"
  ip link set "to-$1" up
  ip -n "$1" address add "$3" dev eth0
  ip -n "$1" link set eth0 up
}

# stand_in_package NAME: packs the files in /tmp/NAME, if any, into /srv/packages. It outranks Debian's own.
stand_in_package() {
  mkdir -p "/tmp/$1/DEBIAN" /srv/packages
  printf 'Package: %s\nVersion: 999\nArchitecture: all\nMaintainer: Motley\nDescription: a stand-in\n' "$1" \
    >"/tmp/$1/DEBIAN/control"
  dpkg-deb --build "/tmp/$1" "/srv/packages/$1.deb"
}

index_packages() (
  cd /srv/packages
  for file in *.deb; do
    dpkg-deb --field "$file"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum "$file")"
  done >Packages
)

# Makes /srv/packages a source of apt's.
offer_packages() {
  index_packages
  echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list.d/standin.list
}

offer_stand_in_lustre() {
  mkdir -p standin/lnet
  install -t /usr/local/sbin standin/lustre/modprobe standin/lustre/modinfo standin/lustre/rmmod
  sh standin/lustre/make-packages 2.17.0 "$(uname -r)" yes /srv/packages
  offer_packages
}
