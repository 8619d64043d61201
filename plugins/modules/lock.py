#!/usr/bin/python
"""Only the documentation: the action plugin of this name does the work."""

DOCUMENTATION = """
module: lock
short_description: Holds the cluster's lock until ansible-playbook ends
description:
  - Fails, and says who holds it, while another run does. Takes none in check mode.
  - Also fails for a site older than the one last applied, and a controller that has lost its disk.
options:
  step:
    description: C(record) notes on the controllers that this version of the site is being applied.
    type: str
    default: take
    choices: [take, record]
"""
