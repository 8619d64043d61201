"""What every role has in common: its declaration, its removal and its README."""
