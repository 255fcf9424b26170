import subprocess
import sys
from pathlib import Path

import cmake

HERE = Path(__file__).parent

LOAD_MODULE = """
import sys, headless_slicer
headless_slicer.install()
import CatheterSeg
from CatheterSegLib.methods import find_method
print("torch" in sys.modules, find_method(None).shipped_model.resolve(strict=True), sep="\\n")
"""


def test_the_built_module_loads_without_torch_and_finds_its_own_weights(tmp_path):
    configure = [Path(cmake.CMAKE_BIN_DIR) / "cmake", "-S", HERE.parents[1], "-B", tmp_path]
    subprocess.run([*configure, f"-DSlicer_DIR={HERE / 'cmake'}"], check=True, capture_output=True)
    built = tmp_path / "qt-scripted-modules"
    script = f"import sys; sys.path.append({str(HERE)!r})\n{LOAD_MODULE}"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=built, text=True)
    assert output.splitlines() == ["False", str(built / "Resources/Models/poi-fusenet.npz")]
    assert [path.name for path in built.glob("*.py")] == ["CatheterSeg.py"]
