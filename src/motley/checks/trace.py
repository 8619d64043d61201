"""What a check did, beside its result."""

from dataclasses import dataclass, field


@dataclass
class Trace:
    # The hosts that its result comes from, where it picks some of those that it stands for.
    hosts: set[str] = field(default_factory=set)
    # Who ran its jobs, if not the usual user.
    other_users: set[str] = field(default_factory=set)
    # False where the site itself leaves it nothing to check.
    applies: bool = True
