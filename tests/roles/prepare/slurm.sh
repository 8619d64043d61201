resolve_here head1 node2 node3 node4
