"""Alembic runs this file for each upgrade."""

from alembic import context

from dlos.store.tables import REVISION_TABLE

if __name__ == "env_py":  # Alembic's name for it; a plain import has no migration to run
    context.configure(context.config.attributes["connection"], version_table=REVISION_TABLE, transactional_ddl=True)
    context.run_migrations()
