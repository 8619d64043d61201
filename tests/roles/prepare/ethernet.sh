install_packages iproute2
ip link add eno2 type veth peer name switch
ip link set switch up
