# The admin's keys. The role must install age itself.
install_packages age
age-keygen -o backup.key
age-keygen -y backup.key >backup.pub
dpkg --purge age
