# The hosts share this folder with the playbook.
test -e authority || ssh-keygen -q -t ed25519 -N '' -f authority
