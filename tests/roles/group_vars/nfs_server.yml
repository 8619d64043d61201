---
# A container cannot run the kernel's NFS server.
nfs_server_daemon: ganesha
nfs_server_ganesha_extra: "NFSv4 { Graceless = true; }"
