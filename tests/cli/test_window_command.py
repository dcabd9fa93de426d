import os
import subprocess
import sys

OPEN_AND_QUIT_SCRIPT = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from teqa_gui.cli.main import main
from teqa_gui.ui.main_window import MainWindow

MainWindow.showEvent = lambda window, _: QTimer.singleShot(0, window.close)
status = main(["--clinic", sys.argv[1]])
print(status, sum(isinstance(widget, MainWindow) for widget in QApplication.topLevelWidgets()))
"""


def test_window_is_destroyed_before_interpreter_exit(tmp_path):
    command = [sys.executable, "-c", OPEN_AND_QUIT_SCRIPT, tmp_path / "clinic"]
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(tmp_path)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (process.returncode, process.stdout.split()) == (0, ["0", "0"]), process.stderr
    assert "Traceback" not in process.stderr
