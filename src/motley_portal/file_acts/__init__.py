"""What gate/files.py does as the user. Each act returns the facts to report, or raises OSError."""
