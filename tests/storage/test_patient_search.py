from copy import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.domain.entities import Patient
from teqa_gui.formatting import fold_text
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import PATIENT_NAMES

LUKASZ, OBRIEN, NIKOS, MUHAMMAD, WANG = PATIENT_NAMES


@pytest.mark.parametrize(
    ("query", "name"),
    [
        *((query, LUKASZ) for query in ("Łukasz", "lukasz", "WALESA luk", "h-2040", "2040")),
        *((query, OBRIEN) for query in ("O'Brien", "o’brien", "obrien", "o brien", "siobhan")),
        *((query, NIKOS) for query in ("Νίκος", "ΝΙΚΟΣ", "νικοσ", "παπα")),
        *((query, MUHAMMAD) for query in ("محمد", "مُحَمَّد", "محـمد", "علی", "٢٠٤٣")),
        *((query, WANG) for query in ("王芳", "芳", "王 芳", "Ｈ２０４４")),
    ],
)
def test_search_ignores_case_accents_and_punctuation(clinic, query, name):
    clinic.save_records(
        *(Patient(name, f"H-204 {number}") for number, name in enumerate(PATIENT_NAMES))
    )
    assert [patient.name for patient in clinic.list_patients(query)] == [name]


def test_results_are_sorted_and_wildcards_are_literal(clinic):
    clinic.save_records(*map(Patient, ["zoe", "Émile", "Adam", "Łucja"]))
    assert [patient.name for patient in clinic.list_patients(limit=3)] == ["Adam", "Émile", "Łucja"]
    assert clinic.list_patients("a%m") == clinic.list_patients("am")
    assert clinic.list_patients("a_am") == clinic.list_patients("x' OR 1=1 --") == []


def test_renamed_patient_matches_only_new_name(clinic):
    patient = Patient("Smith")
    clinic.save_records(patient, replace(patient, name="Jones"))
    assert not clinic.list_patients("smith") and clinic.list_patients("jones")


@given(st.lists(st.text("ab c", max_size=12), max_size=12), st.text("ab c", max_size=8))
def test_search_matches_substrings_of_current_names(names, query):
    patients = [Patient(name) for name in names]
    with ClinicRepository.create_in_memory() as clinic:
        clinic.save_records(*(replace(item, name="abc cab") for item in patients), validate=False)
        clinic.list_patients()
        clinic.save_records(*patients, validate=False)
        matches = [item for item in patients if all(word in item.name for word in query.split())]
        expected = sorted(matches, key=lambda patient: fold_text(patient.name))[:5]
        assert clinic.list_patients(query, limit=5) == expected
