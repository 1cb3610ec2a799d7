"""The wheel, as a user installs it."""

import re
import subprocess
import sys
import venv

from support import ROOT, Process


def test_the_manuals_first_workflow_runs_from_the_wheel(api, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = tmp_path / "venv/bin"
    venv.create(programs.parent)
    install = ["install", "--quiet", "--disable-pip-version-check", "--no-compile", ROOT / "sdk/python"]
    subprocess.run([sys.executable, "-m", "pip", "--python", programs / "python", *install], check=True, cwd=tmp_path)
    assert list(programs.parent.glob("lib/*/site-packages/pawl/py.typed"))

    boot, start, *_ = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
    (tmp_path / "boot.py").write_text(boot)
    (tmp_path / "start.py").write_text(start)
    agent = Process(programs / "pawl-python-agent", "--boot", "boot.py", cwd=tmp_path)
    try:
        agent.printed("serving 1 workflow and 1 task")
        Process(programs / "python", "start.py", cwd=tmp_path).printed(r"'receipt': 'paid 120', 'late': False")
    finally:
        agent.kill()
