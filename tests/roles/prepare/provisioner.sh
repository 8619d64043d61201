neighbour machine 10.1.0.1/16 10.1.0.11/16
