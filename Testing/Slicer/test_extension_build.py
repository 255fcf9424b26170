import json
import re
import subprocess
import sys
from pathlib import Path

import cmake

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

USE_MODULE = """
import headless_slicer
headless_slicer.install()
headless_slicer.new_scene("temporary")
import CatheterSeg
from importlib.util import find_spec
heavy = {"scipy", "SimpleITK", "CatheterSegLib.training"}
print(*heavy & set(sys.modules))
assert all(map(find_spec, heavy)), "A module that does not exist is never loaded."
from CatheterSegLib.methods.registry import find_method
from driver import Driver
from PySide6.QtCore import QLocale
QLocale.setDefault(QLocale("de_DE"))
panel = Driver()
panel.press("sample")
panel.press("apply")
print(panel.ui.resultLabel.text.split(":")[0], "torch" in sys.modules)
print(ascii(str(find_method(None).shipped_model.resolve(strict=True).parents[2])))
"""


def test_the_installed_module_works_from_an_awkward_path_and_starts_light(tmp_path):
    build = tmp_path / "Erweiterungen für 3D 'Slicer'"
    configure = [Path(cmake.CMAKE_BIN_DIR) / "cmake", "-S", ROOT, "-B", build]
    subprocess.run([*configure, f"-DSlicer_DIR={HERE / 'cmake'}"], check=True, capture_output=True)
    built = build / "qt-scripted-modules"
    script = f"import sys; sys.path[:0] = {[str(built), str(HERE)]!a}\n{USE_MODULE}"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines() == ["", "Instrument 1 False", ascii(str(built))]
    assert [path.name for path in built.glob("*.py")] == ["CatheterSeg.py"]


def test_the_catalogue_entry_agrees_with_the_build():
    entry = json.loads((ROOT / "CatheterSeg.json").read_bytes())
    depends = re.search(r"EXTENSION_DEPENDS (.*)\)", (ROOT / "CMakeLists.txt").read_text())
    assert entry["build_dependencies"] == depends[1].replace('"NA"', "").split()
    assert entry.keys() >= {"$schema", "category", "scm_url"}
