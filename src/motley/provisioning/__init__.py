"""Network install and power: from a blank machine to a host in service."""
