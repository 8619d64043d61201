# The same devices as /dev/full and /dev/random.
mknod -m 666 /dev/nvidia0 c 1 7
mknod -m 666 /dev/nvidia1 c 1 8
install -D -t /tmp/nvidia-smi/usr/bin standin/nvidia-smi
for name in nvidia-smi nvidia-kernel-dkms libcuda1 nvidia-modprobe firmware-nvidia-gsp "linux-headers-$(uname -r)"; do
  stand_in_package "$name"
done
offer_packages
