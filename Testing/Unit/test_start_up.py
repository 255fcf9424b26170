"""What each way in imports, which is most of the time that it takes to start."""

import subprocess
import sys
from importlib.util import find_spec

import pytest
import tubes

import CatheterSegLib
from CatheterSegLib.cli import main
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.methods.classic.classifiers import CLASSIFIERS
from CatheterSegLib.methods.classic.features import FAMILIES
from CatheterSegLib.methods.registry import METHODS
from CatheterSegLib.studies.table import STUDIES
from CatheterSegLib.utils.lazy import Lazy


def modules_after(script, *arguments):
    script += "\nimport sys; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return set(output.splitlines()[-1].split())


def own(*names):
    return [f"CatheterSegLib.{name}" for name in names]


def assert_not_loaded(modules, *names):
    assert [name for name in names if find_spec(name) is None] == [], "These could never be loaded."
    assert not modules.intersection(names)


def test_the_library_and_the_help_load_no_numerical_package():
    modules = modules_after("from CatheterSegLib.cli import main; main(['methods'])")
    assert "CatheterSegLib.cli.syntax" in modules
    assert_not_loaded(modules, "numpy", "scipy", "SimpleITK", "torch")


def test_segmenting_loads_nothing_that_trains_or_reports(tmp_path):
    write_volume(tubes.echo(tubes.arc()), tmp_path / "echo.nrrd")
    script = "from CatheterSegLib.cli import main; assert main() == 0"
    modules = modules_after(script, "segment", tmp_path / "echo.nrrd", "-o", tmp_path / "out")
    assert "CatheterSegLib.methods.scout.inference" in modules
    assert_not_loaded(modules, *own("evaluation", "methods.classic.predictor", "simulation"))
    # The parser lists the presets, so their table is all of `training` that may be loaded.
    assert_not_loaded(modules, *own("training.common", "training.classic", "training.request"))
    assert_not_loaded(modules, "matplotlib", "scipy.stats", "sklearn", "torch")


def test_the_public_names_are_there():
    for name in set(CatheterSegLib.__all__) - {"__version__"}:
        assert getattr(CatheterSegLib, name).__name__ == name
    assert set(CatheterSegLib.__all__) <= set(dir(CatheterSegLib))
    assert not hasattr(CatheterSegLib, "segmentation")


def test_all_that_the_tables_name_is_there():
    cells = [cell for row in (*METHODS, *STUDIES.values()) for cell in vars(row).values()]
    named = [cell.load() for cell in cells if isinstance(cell, Lazy)]
    assert named
    assert all(map(callable, named))


def test_the_help_names_every_classifier_and_family(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    help_text = capsys.readouterr().out
    assert all(name in help_text for name in (*CLASSIFIERS, *FAMILIES))
