"""The context as one record in time order, which knows who said what."""

from dlos.record.build import build_record
from dlos.record.parts import Call, Piece, Record, Role, Turn

__all__ = ["Call", "Piece", "Record", "Role", "Turn", "build_record"]
