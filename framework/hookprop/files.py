"""`hookprop.files`: writing into folders safely, and telling whether stored work is current."""

from hookprop.runs.display.plain import plain
from hookprop.runs.folders import check_folder, create_folder, keeping_working_folder, locked
from hookprop.runs.store.files import reading, write_bytes, writing
from hookprop.runs.store.fingerprints import fingerprint

__all__ = [
    "check_folder", "create_folder", "fingerprint", "keeping_working_folder", "locked", "plain",
    "reading", "write_bytes", "writing",
]  # fmt: skip
