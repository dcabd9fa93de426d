"""The voice profiles by which segmentation recognizes the clinicians' own voices."""

import msgspec

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.values import VoiceProfile
from teqa_gui.storage.repository import ClinicRepository

_PREFERENCE_KEY = "clinician_voices"


class _EnrolledVoices(msgspec.Struct, frozen=True):
    profiles: dict[str, VoiceProfile] = {}
    """Keyed by the clinician's name."""


def load_voice_profile(clinic: ClinicRepository) -> VoiceProfile | None:
    """Return the profile of the clinician who unlocked `clinic`, or None if she has none."""
    return _load_profiles(clinic).get(clinic.clinician_name)


def enroll_voice(clinic: ClinicRepository, recording: Recording) -> None:
    """Store the profile of `recording`, but not its audio. Raises TeqaError if it lacks speech."""
    from teqa_gui.measures.segmentation.voice_profile import compute_voice_profile  # slow import

    profile = compute_voice_profile(recording)
    with clinic.transaction():
        profiles = _load_profiles(clinic) | {clinic.clinician_name: profile}
        clinic.set_preference(_PREFERENCE_KEY, _EnrolledVoices(profiles))


def remove_voice_profile(clinic: ClinicRepository, clinician_name: str) -> None:
    """Delete the profile of `clinician_name`, if there is one."""
    with clinic.transaction():
        profiles = _load_profiles(clinic)
        if profiles.pop(clinician_name, None):
            clinic.set_preference(_PREFERENCE_KEY, _EnrolledVoices(profiles))


def _load_profiles(clinic: ClinicRepository) -> dict[str, VoiceProfile]:
    return clinic.get_preference(_PREFERENCE_KEY, _EnrolledVoices()).profiles
