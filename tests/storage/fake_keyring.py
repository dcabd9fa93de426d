"""In-memory keyrings, so that no test accesses the system keyring."""

from types import SimpleNamespace

import keyring
from keyring.backends import Windows


class FakeInsecureKeyring:
    """A third-party backend, which TEQA must not trust."""

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, account):
        return self.secrets.get((service, account))

    def set_password(self, service, account, secret):
        self.secrets[service, account] = secret

    def delete_password(self, service, account):
        del self.secrets[service, account]


class FakeSystemKeyring(FakeInsecureKeyring):
    """A backend that TEQA identifies as the operating system's."""

    __module__ = "keyring.backends.SecretService"


class FakeWin32Error(Exception):
    """Like `pywintypes.error`, which derives from neither KeyringError nor OSError."""

    def __init__(self, winerror, funcname):
        self.winerror, self.funcname = winerror, funcname


class FakeWin32Cred:
    """The functions of `win32cred` that keyring's Windows backend calls."""

    CRED_TYPE_GENERIC, CRED_PERSIST_LOCAL_MACHINE, CRED_PERSIST_ENTERPRISE = 1, 2, 3
    ERROR_NOT_FOUND, ERROR_NO_SUCH_LOGON_SESSION = 1168, 1312

    def __init__(self):
        self.credentials = {}
        self.failing_function = None

    def CredRead(self, Type, TargetName):
        self._raise_if_failing("CredRead")
        if TargetName not in self.credentials:
            raise FakeWin32Error(self.ERROR_NOT_FOUND, "CredRead")
        return self.credentials[TargetName]

    def CredWrite(self, credential, flags):
        self._raise_if_failing("CredWrite")
        blob = credential["CredentialBlob"].encode("utf-16")
        self.credentials[credential["TargetName"]] = credential | {"CredentialBlob": blob}

    def CredDelete(self, Type, TargetName):
        self._raise_if_failing("CredDelete")
        del self.credentials[TargetName]

    def _raise_if_failing(self, function_name):
        if function_name == self.failing_function:
            raise FakeWin32Error(self.ERROR_NO_SUCH_LOGON_SESSION, function_name)


def install_keyring(monkeypatch, backend_type):
    """Install and return an instance of `backend_type` as the default keyring."""
    backend = backend_type()
    monkeypatch.setattr(keyring, "get_keyring", lambda: backend)
    return backend


def install_windows_keyring(monkeypatch):
    """Install keyring's real Windows backend over a FakeWin32Cred, and return the fake."""
    win32cred = FakeWin32Cred()
    monkeypatch.setattr(Windows, "win32cred", win32cred, raising=False)
    monkeypatch.setattr(Windows, "pywintypes", SimpleNamespace(error=FakeWin32Error), raising=False)
    install_keyring(monkeypatch, Windows.WinVaultKeyring)
    return win32cred
