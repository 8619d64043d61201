# Only the role's proxy leads to the mirror.
rm /etc/apt/apt.conf.d/00lab-proxy
echo "$PROXY proxy.example.org" >>/etc/hosts
install -D /usr/bin/true /tmp/our-tool/usr/bin/our-tool
stand_in_package our-tool
index_packages
