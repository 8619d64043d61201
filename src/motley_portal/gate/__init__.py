"""The only part that runs as root. It signs users in, and starts listed programs as the signed-in user."""
