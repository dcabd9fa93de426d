"""Pauses a long job while the clinic is locked."""

from collections.abc import Callable

from teqa_gui.errors import ClinicClosedError, TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.storage.repository import ClinicRepository

_POLL_INTERVAL_SECONDS = 0.2


def retry_after_unlock[T](job: JobContext, clinic: ClinicRepository, step: Callable[[], T]) -> T:
    """Run the idempotent `step`. If a lock interrupts it, wait for the unlock and run it again."""
    while True:
        job.raise_if_cancelled()
        try:
            if not clinic.is_closed:
                return step()
        except TeqaError as error:
            if not (isinstance(error, ClinicClosedError) or clinic.is_closed):
                raise
        job.cancel_event.wait(_POLL_INTERVAL_SECONDS)
