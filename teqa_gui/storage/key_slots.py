"""The clinic's random data key, sealed once for each secret that may unlock it.

A secret gives an X25519 private key, and the data key is sealed to its public half (HPKE,
RFC 9180). So a new data key can be sealed for everyone without knowing their passphrases.
"""

import base64
import secrets
import unicodedata
from typing import Self

import msgspec
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from teqa_gui.domain.administration import MIN_PASSPHRASE_LENGTH
from teqa_gui.errors import TeqaError

RECOVERY_OWNER_ID = "recovery"
_ARGON2_MEMORY_KIB = 128 * 1024
_ARGON2_ITERATIONS = 3
_HPKE_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
# Base32 has no 0, 1 or 8, so each of them is a misread letter.
_BASE32_CONFUSABLES = str.maketrans("018", "OIB")


class KeySlot(msgspec.Struct, frozen=True, rename={"owner_id": "owner"}):
    """The data key sealed to one secret. `owner_id` is a clinician's id or RECOVERY_OWNER_ID."""

    owner_id: str
    public_key: bytes
    sealed_key: bytes

    @classmethod
    def seal_data_key(cls, data_key: bytes, owner_id: str, public_key: bytes) -> Self:
        """Return a slot that only the private half of `public_key` opens."""
        recipient = X25519PublicKey.from_public_bytes(public_key)
        return cls(
            owner_id, public_key, _HPKE_SUITE.encrypt(data_key, recipient, owner_id.encode())
        )

    def unseal_data_key(self, private_key: bytes) -> bytes:
        """Return the data key. Raises InvalidTag if `private_key` is wrong."""
        recipient = X25519PrivateKey.from_private_bytes(private_key)
        return _HPKE_SUITE.decrypt(self.sealed_key, recipient, self.owner_id.encode())


class KeyFile(msgspec.Struct, frozen=True, rename={"iteration_count": "passes"}):
    """The KDF parameters and the slots. With one salt, an unlock needs one derivation."""

    salt: bytes
    memory_kib: int
    iteration_count: int
    slots: tuple[KeySlot, ...] = ()

    @classmethod
    def create_empty(cls) -> Self:
        """Return a key file with a new salt and no slots."""
        return cls(secrets.token_bytes(16), _ARGON2_MEMORY_KIB, _ARGON2_ITERATIONS)

    def derive_private_key(self, secret: str) -> bytes:
        """Derive an X25519 private key from `secret` with Argon2id."""
        # Keyboards differ in whether they send "é" as one character or as two.
        encoded_secret = unicodedata.normalize("NFKC", secret).encode()
        return Argon2id(
            salt=self.salt,
            length=32,
            iterations=self.iteration_count,
            lanes=1,
            memory_cost=self.memory_kib,
        ).derive(encoded_secret)

    def derive_public_key(self, secret: str) -> bytes:
        """Return the public half of `derive_private_key(secret)`."""
        return _compute_public_key(self.derive_private_key(secret))

    def find_matching_slots(self, private_key: bytes) -> list[KeySlot]:
        """Return the slots that `private_key` opens."""
        return [slot for slot in self.slots if slot.public_key == _compute_public_key(private_key)]

    def unseal_data_keys(self, secret: str) -> list[tuple[str, bytes]]:
        """Return the owner id and data key of each slot that a passphrase or recovery key opens."""
        for private_key in map(self.derive_private_key, (secret, normalize_recovery_key(secret))):
            if slots := self.find_matching_slots(private_key):
                return [(slot.owner_id, slot.unseal_data_key(private_key)) for slot in slots]
        return []

    @property
    def is_rotating(self) -> bool:
        """Whether there are slots for two data keys, of which only one opens the database."""
        return sum(slot.owner_id == RECOVERY_OWNER_ID for slot in self.slots) > 1


def _compute_public_key(private_key: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(private_key).public_key().public_bytes_raw()


def validate_passphrase(passphrase: str) -> None:
    """Raise TeqaError if `passphrase` is shorter than MIN_PASSPHRASE_LENGTH."""
    if len(passphrase) < MIN_PASSPHRASE_LENGTH:
        raise TeqaError(f"A passphrase needs at least {MIN_PASSPHRASE_LENGTH} characters.")


def generate_recovery_key() -> str:
    """Return 160 random bits as eight groups of four Base32 characters."""
    text = base64.b32encode(secrets.token_bytes(20)).decode()
    return "-".join(text[start : start + 4] for start in range(0, len(text), 4))


def normalize_recovery_key(text: str) -> str:
    """Remove separators, and correct case and confusable digits."""
    return "".join(filter(str.isalnum, text)).upper().translate(_BASE32_CONFUSABLES)
