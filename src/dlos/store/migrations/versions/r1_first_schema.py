"""The audit log, the policy versions, and the requests that wait for their replies."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Text, text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dlos_checks",
        Column("check_id", Text, primary_key=True),
        Column("created_at", BigInteger, nullable=False),
        Column("parent_id", Text),
        Column("interface", Text, nullable=False),
        Column("conversation_id", Text, nullable=False),
        Column("decision", Text, nullable=False),
        Column("hri", Double, nullable=False),
        Column("policy", Text, nullable=False),
        Column("model", Text, nullable=False),
        Column("tally", BigInteger, nullable=False),
        Column("offer_chance", Double, nullable=False),
        Column("margin", Double, nullable=False),
        Column("queued", Double),
        Column("expected", Text),
        Column("reviewed_at", BigInteger),
        Column("grounds", Text, nullable=False),
    )
    filtered = ["tally", "policy", "interface"]
    op.create_index("dlos_checks_by_time", "dlos_checks", ["created_at", "check_id", *filtered, "queued"])
    op.create_index(
        "dlos_checks_by_conversation", "dlos_checks", ["conversation_id", "created_at", "check_id", *filtered]
    )
    for name, columns in (("queue", ["queued", "check_id", "created_at", *filtered]), ("by_parent", ["parent_id"])):
        where = text(f"{columns[0]} IS NOT NULL")
        op.create_index(f"dlos_checks_{name}", "dlos_checks", columns, sqlite_where=where, postgresql_where=where)
    op.create_table(
        "dlos_contents",
        Column("check_id", Text, ForeignKey("dlos_checks.check_id", ondelete="CASCADE"), primary_key=True),
        Column("padding", LargeBinary, nullable=False),
        Column("preview", Text),
        Column("note", Text),
        Column("verdict", Text, nullable=False),
        Column("input", Text),
    )
    op.create_table(
        "dlos_policies",
        Column("version", Integer, primary_key=True, autoincrement=False),
        Column("created_at", BigInteger, nullable=False),
        Column("note", Text, nullable=False),
        Column("document", Text, nullable=False),
    )
    op.create_table(
        "dlos_activations",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("at", BigInteger, nullable=False),
        Column("action", Text, nullable=False),
        Column("version", Integer, ForeignKey("dlos_policies.version")),
        Column("below", Integer),
    )
    op.create_table(
        "dlos_requests",
        Column("call", Text, primary_key=True),
        Column("expires_at", BigInteger, nullable=False),
        Column("padding", LargeBinary, nullable=False),
        Column("request", Text, nullable=False),
    )
    op.create_index("dlos_requests_by_expiry", "dlos_requests", ["expires_at"])
