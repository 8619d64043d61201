apt-get -qq update
sh standin/equip-boot
install -D /dev/null /tmp/linux-image-6.12.57+deb13-amd64/boot/vmlinuz-6.12.57+deb13-amd64
# As a real kernel's package does.
mkdir /tmp/linux-image-6.12.57+deb13-amd64/DEBIAN
printf '#!/bin/sh\nupdate-grub\n' | install /dev/stdin /tmp/linux-image-6.12.57+deb13-amd64/DEBIAN/postinst
stand_in_package linux-image-6.12.57+deb13-amd64
offer_packages
