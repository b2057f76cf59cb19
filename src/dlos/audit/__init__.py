"""The audit log: every served check, people's corrections, and what `dlos learn` reads. Start at `AuditLog`."""

from dlos.audit.ids import conversation_of, new_check_id
from dlos.audit.log import AuditLog
from dlos.audit.records import Bucket, Entry, Feedback, Filter, Overview, Page, Summary
from dlos.audit.samples import Grounds, Sample

__all__ = [
    "AuditLog",
    "Bucket",
    "Entry",
    "Feedback",
    "Filter",
    "Grounds",
    "Overview",
    "Page",
    "Sample",
    "Summary",
    "conversation_of",
    "new_check_id",
]
