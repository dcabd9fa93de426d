import json
from dataclasses import dataclass

import pytest

from teqa_gui.cli.main import main


@dataclass
class CommandResult:
    """The exit status and captured output of one command."""

    status: int
    out: str
    err: str

    @property
    def lines(self):
        """Each line of standard output, parsed as JSON."""
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def teqa(capsys):
    """A function that runs the `teqa` command in this process."""

    def run_command(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as error:
            status = error.code
        return CommandResult(status, *capsys.readouterr())

    return run_command
