"""Renaming a persisted field or enum value must not change its stored key.

After adding a field, add its key to `stored_keys.json`. Never change or remove a key there: map
the new Python name to it with msgspec's `rename`.
"""

import json
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import inspect

from teqa_gui.domain.entities import Record
from teqa_gui.measures.custom_models import model
from teqa_gui.services import clinician_voice, custom_models
from teqa_gui.services.authentication import AutoLockSettings
from teqa_gui.services.import_export.archive_format import ExportIndex, PatientIndex, VisitIndex
from teqa_gui.storage import json_files
from teqa_gui.storage.backup_config import BackupConfig
from teqa_gui.storage.journal_file import JournalEntry
from teqa_gui.storage.snapshots import SnapshotManifest

ROOT_TYPES = [
    *get_args(Record),
    *(JournalEntry, SnapshotManifest, BackupConfig, json_files._Envelope),
    *(ExportIndex, PatientIndex, VisitIndex),
    *(AutoLockSettings, custom_models._InstalledModels, clinician_voice._EnrolledVoices),
    *(model.CustomModel, model._ModelFileEnvelope),
]


def iter_stored_keys(node):
    """Yield the name and the keys or values of each class that the type `node` contains."""
    if isinstance(node, inspect.StructType | inspect.DataclassType | inspect.NamedTupleType):
        yield node.cls.__name__, " ".join(sorted(field.encode_name for field in node.fields))
    elif isinstance(node, inspect.EnumType):
        yield node.cls.__name__, " ".join(sorted(str(member.value) for member in node.cls))
    if isinstance(node, inspect.Type | inspect.Field):
        node = msgspec.structs.astuple(node)
    if isinstance(node, tuple):
        for child in node:
            yield from iter_stored_keys(child)


def test_stored_keys_are_unchanged():
    expected = json.loads(Path(__file__).with_name("stored_keys.json").read_bytes())
    assert dict(iter_stored_keys(inspect.multi_type_info(ROOT_TYPES))) == expected
