"""The database that holds the audit log and the policy versions: SQLite or PostgreSQL."""

from dlos.store.database import Database, NotFoundError, StoreError
from dlos.store.location import with_database
from dlos.store.policies import Activation, Policies, PolicyVersion
from dlos.store.requests import Requests

__all__ = [
    "Activation",
    "Database",
    "NotFoundError",
    "Policies",
    "PolicyVersion",
    "Requests",
    "StoreError",
    "with_database",
]
