"""The database that holds the audit log and the policy versions: SQLite or PostgreSQL.

settings = with_database(settings)  # the default file, unless `database_url` is set
database = Database(settings)
Policies(database).active()
"""

from dlos.store.database import Database, NotFoundError, StoreError
from dlos.store.location import with_database
from dlos.store.policies import Activation, Policies, PolicyVersion

__all__ = ["Activation", "Database", "NotFoundError", "Policies", "PolicyVersion", "StoreError", "with_database"]
