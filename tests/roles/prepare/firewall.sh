neighbour inside 10.1.0.1/16 10.1.0.11/16
neighbour outside 192.0.2.1/24 192.0.2.2/24
