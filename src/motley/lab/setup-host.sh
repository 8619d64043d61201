#!/bin/sh
# Fits a new container's tree to life in the lab. Arguments: the tree, and `native` or `emulated`.
set -eu
root=$1
units=$root/etc/systemd/system

mask() { for unit; do ln -sf /dev/null "$units/$unit"; done; }

# These would act on the machine itself, or have nothing to act on.
mask systemd-modules-load.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
  console-getty.service getty@.service sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
  apt-daily.timer apt-daily-upgrade.timer

# The machine's name servers must not be queried.
echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >"$root/etc/ssh/sshd_config.d/lab.conf"
: >"$root/etc/resolv.conf"
echo '127.0.0.1 localhost' >"$root/etc/hosts"
mkdir -p -m 700 "$root/root/.ssh"

# On cgroup v1, a systemd that shuts down removes the other containers' empty cgroups. Podman starts it again.
printf '#!/bin/sh\nexec systemctl reboot --force --force\n' >"$root/usr/local/sbin/reboot"
chmod 755 "$root/usr/local/sbin/reboot"

# Daemons of packages that are in the image wait for their roles. gmond's own settings would send multicast.
for daemon in chrony ganglia-monitor gmetad mariadb munge sackd slurmctld slurmd slurmdbd; do
  rm -f "$units"/*.wants/$daemon.service
done

# With cgroup v1 the controllers arrive read-only, and Slurm could confine no job.
cat >"$units/lab-cgroups.service" <<'UNIT'
[Unit]
Description=Writable cgroup v1 controllers
ConditionPathExists=!/sys/fs/cgroup/cgroup.controllers
Before=ssh.service sshd.service slurmd.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -ec 'for c in cpu cpuacct cpuset memory devices freezer; do mount -o remount,bind,rw /sys/fs/cgroup/$c; done'
UNIT
ln -sf ../lab-cgroups.service "$units/multi-user.target.wants/"

# Apptainer mounts images through FUSE, and runs a foreign one only if it can see the emulator's entry.
# It may mount a /proc only if one is unmasked. Not the usual one, whose sysctls systemd would then set.
cat >"$units/lab-images.service" <<'UNIT'
[Unit]
Description=What Apptainer needs
Before=ssh.service sshd.service slurmd.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=chmod 666 /dev/fuse
ExecStart=mount --mkdir -t proc proc /run/unmasked-proc
ExecStart=-mount -t binfmt_misc -o ro none /proc/sys/fs/binfmt_misc
UNIT
ln -sf ../lab-images.service "$units/multi-user.target.wants/"

# Each job's own /tmp needs a mount namespace with a higher id than the container's. Linux 6.18 gives each CPU
# a batch of 4096 ids, so this uses up the batches that are older than the container.
cat >"$root/usr/local/sbin/lab-namespaces" <<'END'
import ctypes, os
unshare, UTS = ctypes.CDLL(None).unshare, 0x4000000
for cpu in os.sched_getaffinity(0):
    os.sched_setaffinity(0, {cpu})
    for _ in range(4096):
        unshare(UTS)
END
mkdir -p "$units/slurmd.service.d"
printf '[Service]\nExecStartPre=python3 /usr/local/sbin/lab-namespaces\n' >"$units/slurmd.service.d/lab.conf"

if [ "$2" = emulated ]; then
  # qemu-user lacks the system calls behind these settings.
  mkdir -p "$units/service.d"
  {
    echo '[Service]'
    printf '%s=\n' ImportCredential LoadCredential ReadWritePaths ReadOnlyPaths InaccessiblePaths
    printf '%s=no\n' MemoryDenyWriteExecute PrivateTmp PrivateDevices ProtectSystem ProtectHome \
      ProtectKernelTunables ProtectKernelModules ProtectKernelLogs ProtectControlGroups
    printf '%s\n' ProtectProc=default ProcSubset=all
  } >"$units/service.d/lab.conf"
  mask systemd-logind.service
  if [ -n "${QEMU_CPU-}" ]; then
    echo "Environment=QEMU_CPU=$QEMU_CPU" >>"$units/service.d/lab.conf"
    echo "QEMU_CPU=$QEMU_CPU" >>"$root/etc/environment"
  fi
fi
