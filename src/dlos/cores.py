"""How many cores this process may use."""

from functools import cache


@cache
def allowed_cores() -> int:
    """The cores left by CPU affinity and by a container's quota, which `os.cpu_count` ignores."""
    from joblib import cpu_count

    return int(cpu_count())
