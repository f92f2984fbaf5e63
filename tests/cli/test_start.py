import os
import subprocess
import sys

_INTERRUPTED_IMPORT = """
import sys, types
from workbench.cli.__main__ import start

sys.modules["workbench.cli.main"] = types.SimpleNamespace(main=lambda: exec("raise KeyboardInterrupt"))
start()
"""


def test_ctrl_c_in_generated_code_gives_status_130_under_python_m(tmp_path):
    (tmp_path / "interrupted.py").write_text(_INTERRUPTED_IMPORT)
    command = [sys.executable, "-m", "interrupted"]
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=False).returncode == 130
