"""Reads a recording by docs/format.md and the schema alone. It shares no code with oatrace, and is slow but plain."""
from .codec import WORD
from .equations import INTEGER, REAL, counter_values
from .frames import ATTACHMENTS, INDEX, MARKERS, METADATA, PROCESSES, QUERIES, REPORTS, STALLS, Invalid
from .protobuf import schema
from .recording import Recording
from .reports import NONE, UNKNOWN, add_up, context_name
from .stalls import REASONS

__all__ = ["ATTACHMENTS", "INDEX", "INTEGER", "MARKERS", "METADATA", "NONE", "PROCESSES", "QUERIES", "REAL", "REASONS",
           "REPORTS", "STALLS", "UNKNOWN", "WORD", "Invalid", "Recording", "add_up", "context_name", "counter_values",
           "schema"]
