resolve_here node1 node2 node3 node4
