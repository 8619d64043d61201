"""The only part that runs as root. It checks passwords, and starts listed programs as the signed-in user."""
