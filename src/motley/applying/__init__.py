"""From a site to its hosts: lint, render, plan, apply and eject."""
