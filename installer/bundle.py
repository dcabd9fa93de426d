"""Builds the self-contained application for this system into `dist/`.

pip install --constraint constraints.txt ".[bundle]" && python installer/bundle.py
"""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from teqa_gui import __version__

INSTALLER = Path(__file__).resolve().parent
ROOT = INSTALLER.parent
DIST = ROOT / "dist"
ICON = ROOT / "resources" / "icons" / "teqa.svg"
BUNDLE_NAME = f"TEQA-{__version__}-{platform.system().lower()}-{platform.machine().lower()}"


def run_command(*command: str | Path) -> None:
    """Run `command` in the repository root, and raise if it fails."""
    subprocess.run(command, cwd=ROOT, check=True)


def render_icon() -> None:
    """Render the SVG icon to build/teqa.png at 512 by 512 pixels."""
    (ROOT / "build").mkdir(exist_ok=True)
    reader = QImageReader(str(ICON))
    reader.setScaledSize(QSize(512, 512))
    if not reader.read().save(str(ROOT / "build" / "teqa.png")):
        sys.exit(f"The icon could not be drawn: {reader.errorString()}")


def pack_for_linux() -> None:
    """Archive the bundle, with its icon and install script, as a .tar.gz file."""
    for path in (ICON, INSTALLER / "linux" / "install.sh"):
        shutil.copy(path, DIST / "TEQA")
    run_command("tar", "-C", DIST, "-czf", DIST / f"{BUNDLE_NAME}.tar.gz", "TEQA")


def pack_for_windows() -> None:
    """Build the installer with Inno Setup."""
    run_command(
        "iscc", f"/DVersion={__version__}", f"/F{BUNDLE_NAME}", INSTALLER / "windows" / "teqa.iss"
    )


def pack_for_macos() -> None:
    """Sign the application ad hoc with its entitlements, and build a disk image."""
    entitlements = INSTALLER / "macos" / "entitlements.plist"
    application = DIST / "TEQA.app"
    run_command(
        "codesign", "--force", "--deep", "--sign", "-", "--entitlements", entitlements, application
    )
    run_command(
        "hdiutil",
        "create",
        "-ov",
        "-volname",
        "TEQA",
        "-srcfolder",
        application,
        DIST / f"{BUNDLE_NAME}.dmg",
    )


if __name__ == "__main__":
    render_icon()
    run_command(sys.executable, "-m", "teqa_gui", "models", "install")
    run_command(sys.executable, "-m", "PyInstaller", "--noconfirm", INSTALLER / "teqa.spec")
    {"linux": pack_for_linux, "win32": pack_for_windows, "darwin": pack_for_macos}[sys.platform]()
