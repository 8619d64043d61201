# The same devices as /dev/full and /dev/random.
mknod -m 666 /dev/nvidia0 c 1 7
mknod -m 666 /dev/nvidia1 c 1 8
install -t /usr/local/bin standin/nvidia-smi
# Debian has no headers for this machine's kernel, so DKMS compiles nothing.
stand_in_package "linux-headers-$(uname -r)"
offer_packages
