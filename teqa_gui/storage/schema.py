"""The database format, as migrations. A file's version is the number applied to it.

The list is append-only: a released migration never changes. Unlocking and backing up precede
migration, so none may rename the columns of `clinicians` or `sounds`.
"""

import msgspec
import sqlcipher3

from teqa_gui.storage.database import Migration, prepend_checksum


def _extract_annotations(connection: sqlcipher3.Connection) -> None:
    """Copy the clinician's input from each analysis into a record of its own.

    It uses stored keys and no record class, so that later changes to those cannot alter it.
    """
    connection.execute(
        "CREATE TABLE annotations (id TEXT PRIMARY KEY, take_id TEXT NOT NULL REFERENCES takes,"
        " body BLOB NOT NULL, deleted TEXT)"
    )
    connection.execute("CREATE INDEX annotations_by_take ON annotations (take_id)")
    query = (
        "SELECT take_id, analyses.body, takes.body FROM analyses JOIN takes ON takes.id = take_id"
    )
    for take_id, *bodies in connection.execute(query):
        if any(prepend_checksum(body[4:]) != body for body in bodies):
            continue  # one corrupt row must not prevent the clinic from opening
        analysis, take = (msgspec.msgpack.decode(body[4:]) for body in bodies)
        assessment = analysis["assessment"] if analysis["task"] == take["task"] else {}
        is_manual = assessment.get("marks_by_clinician")
        values = {
            "selection": analysis.get("selection"),
            "sentence_marks": assessment["sentence_marks"] if is_manual else None,
            "signal_type": assessment.get("signal_type"),
        }
        if any(value is not None for value in values.values()):
            body = prepend_checksum(msgspec.msgpack.encode({"take_id": take_id} | values))
            connection.execute("INSERT INTO annotations VALUES (?1, ?1, ?2, NULL)", (take_id, body))


MIGRATIONS: tuple[Migration, ...] = (
    """
    CREATE TABLE clinicians (
        id TEXT PRIMARY KEY, public_key BLOB NOT NULL, sealed_key BLOB NOT NULL, name TEXT NOT NULL
    );
    CREATE TABLE sounds (file TEXT PRIMARY KEY, id TEXT UNIQUE, key BLOB, rate INTEGER);
    CREATE TABLE drafts (id TEXT PRIMARY KEY, key BLOB NOT NULL);
    CREATE TABLE patients (id TEXT PRIMARY KEY, name TEXT, body BLOB NOT NULL, deleted TEXT);
    CREATE TABLE visits (
        id TEXT PRIMARY KEY, patient_id TEXT NOT NULL REFERENCES patients,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE TABLE takes (
        id TEXT PRIMARY KEY, visit_id TEXT NOT NULL REFERENCES visits,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE TABLE analyses (
        id TEXT PRIMARY KEY, take_id TEXT NOT NULL REFERENCES takes,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE TABLE ratings (
        id TEXT PRIMARY KEY, visit_id TEXT NOT NULL REFERENCES visits,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE TABLE preferences (id TEXT PRIMARY KEY, name TEXT, body BLOB NOT NULL, deleted TEXT);
    CREATE TABLE studies (id TEXT PRIMARY KEY, name TEXT, body BLOB NOT NULL, deleted TEXT);
    CREATE TABLE goals (
        id TEXT PRIMARY KEY, patient_id TEXT NOT NULL REFERENCES patients,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE INDEX goals_by_patient ON goals (patient_id);
    CREATE TABLE events (
        id TEXT PRIMARY KEY, patient_id TEXT NOT NULL REFERENCES patients,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE INDEX events_by_patient ON events (patient_id);
    CREATE TABLE signed_reports (
        id TEXT PRIMARY KEY, visit_id TEXT NOT NULL REFERENCES visits,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE INDEX signed_reports_by_visit ON signed_reports (visit_id);
    CREATE TABLE listeners (
        id TEXT PRIMARY KEY, study_id TEXT NOT NULL REFERENCES studies,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE INDEX listeners_by_study ON listeners (study_id);
    CREATE TABLE audit (
        number INTEGER PRIMARY KEY, time TEXT NOT NULL, clinician TEXT NOT NULL,
        action TEXT NOT NULL, what TEXT NOT NULL, patient_id TEXT
    );
    CREATE INDEX audit_by_patient ON audit (patient_id);
    CREATE INDEX visits_by_patient ON visits (patient_id);
    CREATE INDEX takes_by_visit ON takes (visit_id);
    CREATE INDEX analyses_by_take ON analyses (take_id);
    CREATE INDEX ratings_by_visit ON ratings (visit_id);
    CREATE INDEX deleted_visits ON visits (deleted) WHERE deleted IS NOT NULL;
    CREATE INDEX deleted_takes ON takes (deleted) WHERE deleted IS NOT NULL;
    CREATE INDEX deleted_ratings ON ratings (deleted) WHERE deleted IS NOT NULL;
    """,
    _extract_annotations,
    """
    CREATE TABLE rhyme_tests (
        id TEXT PRIMARY KEY, visit_id TEXT NOT NULL REFERENCES visits,
        body BLOB NOT NULL, deleted TEXT
    );
    CREATE INDEX rhyme_tests_by_visit ON rhyme_tests (visit_id);
    """,
)
