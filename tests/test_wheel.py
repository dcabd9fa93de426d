"""Checks that a wheel, and therefore a bundle, has the product's data files and no recipes."""

import zipfile
from pathlib import Path, PurePosixPath

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def wheel_files(tmp_path_factory):
    directory = str(tmp_path_factory.mktemp("wheel"))
    [wheel] = WheelBuilder(str(ROOT)).build(directory=directory, versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        paths = map(PurePosixPath, archive.namelist())
    return {str(path.relative_to("teqa_gui")) for path in paths if path.parts[0] == "teqa_gui"}


def test_wheel_contains_exactly_the_package_modules(wheel_files):
    package = ROOT / "teqa_gui"
    expected = {path.relative_to(package).as_posix() for path in package.rglob("*.py")}
    assert {name for name in wheel_files if name.endswith((".py", ".pyc"))} == expected


def test_wheel_holds_every_data_file(wheel_files):
    data = {
        path.relative_to(ROOT).as_posix()
        for directory in ("models", "resources")
        for path in (ROOT / directory).rglob("*.*")
        if path.suffix not in (".py", ".pyc")
    }
    assert data - wheel_files == set()
