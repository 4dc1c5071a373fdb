import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_shell_examples_run(tmp_path):
    names = "tutorial.md", "evaluation.md", "command-line.md"
    pages = [(DOCS / name).read_text("utf-8") for name in names]
    examples = "".join(re.findall(r"```sh\n(.*?)```", "".join(pages), re.DOTALL))
    # Following a file never ends, so here it is read once.
    script = 'river-sonar() { python -m river_sonar "$@"; }\n' + examples.replace(" -F ", " ")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-euo", "pipefail", "-c", script]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert '"event": "opened"' in (tmp_path / "pages.jsonl").read_text()
    assert '"event": "accepted"' in run.stdout and '"roc_auc"' in run.stdout


@pytest.mark.parametrize("command", ["detect", "evaluate"])
def test_the_reference_has_every_option(cli, command):
    options = set(re.findall(r"--[a-z-]+", cli(command, "--help").out)) - {"--help"}
    documented = set(re.findall(r"--[a-z-]+", (DOCS / "command-line.md").read_text("utf-8")))
    assert options and options <= documented
