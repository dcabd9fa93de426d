"""Journaling while the clinic is locked, when only its public keys are available."""

import os
import shutil

import numpy as np
import pytest

from teqa_gui.domain.entities import FieldAnswer, Rating, Take
from teqa_gui.storage import accounts, snapshots
from teqa_gui.storage.clinic_directory import (
    create_clinic,
    open_clinic,
    recover_clinic,
    restore_clinic,
)
from teqa_gui.storage.recovery_journal import (
    RecoveryJournal,
    create_unsaved_visit_store,
    has_journal_files,
)
from tests.factories import (
    FORM_ID,
    PASSPHRASE,
    add_take,
    add_visit,
    make_sawtooth,
    read_directory_tree,
)
from tests.storage.test_format_compatibility import FIXTURE_DIRECTORY, PASSPHRASES

SECOND_PASSPHRASE = "the colleague's passphrase"


@pytest.fixture
def recovery_key(clinic_directory):
    """Leave a locked clinic with two clinicians in `folder`."""
    clinic, recovery_key = create_clinic(clinic_directory, "First", PASSPHRASE)
    with clinic:
        accounts.add_clinician(clinic, PASSPHRASE, "Second", SECOND_PASSPHRASE)
    return recovery_key


def journal_visit(clinic_directory, journal=None):
    """Journal an unsaved visit with notes, a rating, a take and an unfinished capture."""
    journal, (store, patient) = journal or RecoveryJournal(), create_unsaved_visit_store()
    visit = add_visit(store, patient, notes="marmalade")
    add_take(store, visit, {})
    store.save_records(Rating(visit.id, FORM_ID, "", {"strain": FieldAnswer(5)}))
    journal.save_visit(clinic_directory, store, visit)
    journal.start_capture_journal(clinic_directory, visit, Take(visit.id)).append_audio(
        make_sawtooth(0.5)
    )
    return store, visit


def assert_recovered(clinic, visit):
    loss_messages = []
    recovered_visits = RecoveryJournal().recover_visits(clinic, loss_messages.append)
    [recovered] = [item for item in recovered_visits if item.visit.id == visit.id]
    contents = recovered.store.load_visit_aggregate(visit.id)
    assert (contents.visit, loss_messages) == (visit, [])
    assert contents.ratings[0].answers == {"strain": FieldAnswer(5)}
    for take, expected in zip(contents.takes, (make_sawtooth(), make_sawtooth(0.5)), strict=True):
        assert np.array_equal(recovered.store.load_recording(take.id).samples, expected.samples)


@pytest.mark.parametrize("passphrase", [PASSPHRASE, SECOND_PASSPHRASE, None])
def test_any_secret_recovers_work_done_while_locked(clinic_directory, recovery_key, passphrase):
    _, visit = journal_visit(clinic_directory)
    assert has_journal_files(clinic_directory)
    assert not any(b"marmalade" in data for data in read_directory_tree(clinic_directory).values())
    if passphrase:
        clinic = open_clinic(clinic_directory, passphrase)
    else:
        clinic = recover_clinic(clinic_directory, recovery_key, "a new passphrase", "Second")
    with clinic:
        assert_recovered(clinic, visit)
    assert not list(clinic_directory.rglob("*.key"))


@pytest.mark.parametrize("passphrase", PASSPHRASES.values())
def test_format_1_clinic_needs_no_unlock_before_journaling(tmp_path, passphrase):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "clinic", tmp_path / "clinic")
    _, visit = journal_visit(directory)
    with open_clinic(directory, passphrase) as clinic:
        assert_recovered(clinic, visit)


def test_work_survives_a_change_of_every_key_after_the_unlock(clinic_directory, recovery_key):
    journal = RecoveryJournal()
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        _, visit = journal_visit(clinic_directory, journal)  # begun just as the unlock ended
        assert journal.recover_visits(clinic) == []
        accounts.change_passphrase(clinic, PASSPHRASE, "a new passphrase")
    with open_clinic(clinic_directory, "a new passphrase") as clinic:
        assert_recovered(clinic, visit)


@pytest.mark.parametrize("offset", [0, 40, 79, 300])
def test_flipped_bit_in_an_envelope_costs_nothing(clinic_directory, recovery_key, offset):
    _, visit = journal_visit(clinic_directory)
    for envelope in clinic_directory.rglob("*.key"):
        data = bytearray(envelope.read_bytes())
        data[offset] ^= 1
        envelope.write_bytes(data)
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert_recovered(clinic, visit)


def test_file_that_one_clinician_cannot_unseal_waits_for_another(clinic_directory, recovery_key):
    _, visit = journal_visit(clinic_directory)
    for envelope in clinic_directory.rglob("*.key"):
        os.truncate(envelope, 80)  # only the first clinician's sealed key remains
    with open_clinic(clinic_directory, SECOND_PASSPHRASE) as clinic:
        loss_messages = []
        assert RecoveryJournal().recover_visits(clinic, loss_messages.append) == []
        assert "Nothing could be read" in loss_messages[0]
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert_recovered(clinic, visit)


def test_work_survives_the_restore_of_a_damaged_clinic(clinic_directory, recovery_key):
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        clinic.create_local_snapshot()
    (clinic_directory / "records.db").write_bytes(b"damaged" * 9000)
    _, visit = journal_visit(clinic_directory)
    restore_clinic(
        clinic_directory, snapshots.list_clinic_snapshots(clinic_directory)[0], PASSPHRASE
    )
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert_recovered(clinic, visit)


def test_discarding_while_locked_leaves_no_file(clinic_directory, recovery_key):
    journal, (store, patient) = RecoveryJournal(), create_unsaved_visit_store()
    journal.save_visit(clinic_directory, store, visit := add_visit(store, patient, notes="Notes"))
    assert journal.is_visit_journaled(visit.id)
    journal.discard_visit(store, visit)
    assert not list(clinic_directory.glob("drafts/*"))


def test_nothing_is_written_before_a_clinic_exists(clinic_directory):
    journal_visit(clinic_directory)
    assert not clinic_directory.exists()
