from pathlib import Path

import pytest
from stream_samples import PAIRS

from ebbscan.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds in.csv, and return what it printed."""
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(PAIRS)

    def run(line, *more):
        main([*line.split(), *more, *([] if "--state" in line else ["--state", "s"])])
        return capsys.readouterr().out

    return run


@pytest.fixture
def refusal(run, capsys):
    def refusal(line):
        with pytest.raises(SystemExit, match="2"):
            run(line)
        return capsys.readouterr().err

    return refusal
