"""Opens the window on an in-memory clinic with a visit history."""

from teqa_gui.domain.entities import Patient
from teqa_gui.measures.values import Voice
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository
from tests.domain.trends import add_guided_visit

PATIENT = Patient("Νίκος <b>", "H-204")


def open_seeded_clinic(driver, *fractions, **kwargs):
    """Add a monthly guided visit per fraction and open the last. Return (clinic, visits)."""
    clinic = ClinicRepository.create_in_memory("Ana")
    visits = [
        add_guided_visit(clinic, PATIENT, 1 + 30 * month, fraction, voice=Voice.LARYNGEAL, **kwargs)
        for month, fraction in enumerate(fractions)
    ]
    driver.context.session.open_clinic(clinic)
    driver.context.session.open_visit(VisitRef(clinic, visits[-1]))
    driver.wait_until_idle()
    return clinic, visits
