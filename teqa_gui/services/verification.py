"""The integrity check of a whole clinic."""

from teqa_gui.services.custom_models import list_installed_models
from teqa_gui.services.reporting import load_letterhead
from teqa_gui.storage.repository import ClinicRepository
from teqa_gui.storage.verification import ClinicVerifier, VerificationReport


def verify_clinic(clinic: ClinicRepository) -> VerificationReport:
    """Check an on-disk clinic, continuing past each problem, and audit the access.

    Nothing is repaired. The database is reopened after damage, so no other thread may use it.
    """
    loaders = {"letterhead": load_letterhead, "own models": list_installed_models}
    return ClinicVerifier(clinic).run_checks(loaders)
