ip link add ib0 type veth peer name cable
ip link set cable up
