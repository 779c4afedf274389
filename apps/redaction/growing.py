"""A redactor for a set of secrets that changes a little at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from apps.redaction.redactor import Redactor

MOST_DRIFT = 1 / 8  # Of the secrets' total length.


@dataclass(frozen=True)
class Growing:
    """Building takes time with the secrets' length, so new ones go in a small second layer until that is outgrown.

    A secret that leaves while another arrives may stay masked until then.
    """

    names: frozenset[str] = frozenset()
    redactor: Redactor = field(default_factory=Redactor)
    base_names: frozenset[str] = frozenset()
    base: Redactor = field(default_factory=Redactor)

    def following(self, names: frozenset[str], value_of: Callable[[str], str]) -> Growing:
        """Each name stands for one value for ever, and grows with its length, as its ciphertext does."""
        if names == self.names:
            return self
        if names < self.names or sum(map(len, names ^ self.base_names)) > MOST_DRIFT * sum(map(len, names)):
            whole = Redactor(map(value_of, names))
            return Growing(names, whole, names, whole)
        return replace(self, names=names, redactor=self.base.including(*map(value_of, names - self.base_names)))
