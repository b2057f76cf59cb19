"""What remote sources share, short of the HTTP client, which is imported only when one is configured."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Service(NamedTuple):
    """The pace that a service allows, and what its 403 usually means."""

    per_minute: int
    at_once: int
    forbidden: str = ""


class Unavailable(Exception):
    """A service could not be asked. If it is `busy`, it is left alone for a while."""

    def __init__(self, message: str, busy: bool = False) -> None:
        super().__init__(message)
        self.busy = busy


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], service: Service) -> list[Result]:
    """Map `work` over the items, as many at a time as the service takes."""
    with ThreadPoolExecutor(service.at_once, "dlos-source") as pool:
        return list(pool.map(work, items))
