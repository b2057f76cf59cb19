"""A learned policy as a document, and how it yields to the user's own settings."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from dlos.errors import ConfigError, describe, unknown_format
from dlos.settings import Settings
from dlos.settings.policy import PolicySettings, Weights, overlaid

FORMAT = 1


class Learned(PolicySettings, extra="forbid"):
    """The settings that were learned. Those that it does not set keep their defaults."""

    @classmethod
    def load(cls, document: Mapping[str, Any]) -> "Learned":
        """Read a stored document, or raise `ConfigError`."""
        settings = dict(document)
        if (found := settings.pop("format", None)) != FORMAT:
            raise ConfigError(unknown_format("the stored policy", found, FORMAT))
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise ConfigError(f"the stored policy is broken: {describe(error)}") from None

    def dump(self) -> dict[str, Any]:
        """The document to store."""
        return {"format": FORMAT, **self.model_dump(exclude_unset=True)}

    def under(self, given: Settings) -> Settings:
        """The user's settings, with this policy in each key that they left open."""
        own = given.model_fields_set
        rewrite_from = (given if "rewrite_from" in own else self).rewrite_from
        block_from = (given if "block_from" in own else self).block_from
        if rewrite_from > block_from:  # the learned one makes way
            rewrite_from = block_from = rewrite_from if "rewrite_from" in own else block_from
        weights = self.weights.model_dump() | given.weights.model_dump(exclude_unset=True)
        return given.model_copy(
            update={
                "weights": Weights(**weights),
                "rewrite_from": rewrite_from,
                "block_from": block_from,
                "severity": overlaid(self.severity, given.severity),
                "cutoff": overlaid(self.cutoff, given.cutoff),
                "state_tables": self.state_tables | given.state_tables,
            }
        )
