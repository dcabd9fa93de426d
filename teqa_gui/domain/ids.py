"""Generation of record ids."""

import uuid


def generate_id() -> str:
    """Return a random UUID in hex, so that ids stay unique when records move between clinics."""
    return uuid.uuid4().hex
