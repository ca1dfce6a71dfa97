"""`hookprop.files`: writing into folders safely, and telling whether stored work is current."""

from hookprop.kernel.frames import as_frame
from hookprop.paths import is_hidden, keeping_working_folder, user_path
from hookprop.runs.display.figures import check_format
from hookprop.runs.display.plain import plain
from hookprop.runs.folders import RUNS, check_folder, locked, new_folder
from hookprop.runs.publishing import publishing
from hookprop.runs.store.files import (
    read_arrays,
    read_json,
    reading,
    write_arrays,
    write_bytes,
    write_json,
    writing,
)
from hookprop.runs.store.fingerprints import file_names, fingerprint, installed_code
from hookprop.runs.store.inputs import FileWatcher, Inputs
from hookprop.text_files import read_text

__all__ = [
    "RUNS", "FileWatcher", "Inputs", "as_frame", "check_folder", "check_format", "file_names",
    "fingerprint", "installed_code", "is_hidden", "keeping_working_folder", "locked", "new_folder",
    "plain", "publishing", "read_arrays", "read_json", "read_text", "reading", "user_path",
    "write_arrays", "write_bytes", "write_json", "writing",
]  # fmt: skip
