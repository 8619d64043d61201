"""Work on a live cluster: roll, replace, upgrade, rotate, backup, restore and status."""
