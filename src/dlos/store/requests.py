"""Requests that one replica keeps for a short while, for the replica that gets the reply."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from dlos.store.database import Database
from dlos.store.tables import requests


class Requests:
    """JSON texts by their call's key. Every method blocks, and raises `StoreError` if the database fails."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def keep(self, call: str, text: str, seconds: float) -> None:
        row = {"call": call, "expires_at": datetime.now(UTC) + timedelta(seconds=seconds), "request": text}
        with self.database.write() as connection:
            connection.execute(requests.delete().where(requests.c.call == call))
            connection.execute(requests.insert().values(**row, padding=self.database.padding))

    def recall(self, call: str) -> str | None:
        query = select(requests.c.request).where(requests.c.call == call, requests.c.expires_at > datetime.now(UTC))
        with self.database.read() as connection:
            text: str | None = connection.scalar(query)
        return text

    def delete_expired(self) -> int:
        """Returns how many went. With none to delete, it takes no lock."""
        expired = requests.c.expires_at <= datetime.now(UTC)
        with self.database.read() as connection:
            if not connection.scalar(select(requests.c.call).where(expired).limit(1)):
                return 0
        with self.database.write(alone=True) as connection:
            return connection.execute(requests.delete().where(expired)).rowcount
