"""What only a real process shows: Ctrl-C, forking, the compile cache and other CPUs."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ebbscan

PRELUDE = """
import os, sys
import numpy as np
from ebbscan.engine.dbscan import cluster
from ebbscan.engine.progress import watching
rng = np.random.default_rng(0)
"""


def python(code, **env):
    command = [sys.executable, "-c", PRELUDE + code]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=240, check=True)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("columns", "eps"), [(20, 0.6), (200, 4)])
def test_ctrl_c_stops_a_fit_that_would_take_minutes(columns, eps):
    code = f"""
with watching(lambda phase, done: phase == "Counting neighbours" and print("counting", flush=True)):
    cluster(rng.random((60_000_000 // {columns}, {columns})), {eps}, 5)
"""
    with subprocess.Popen(
        [sys.executable, "-c", PRELUDE + code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as fit:
        try:
            assert fit.stdout.readline() == b"counting\n"
            fit.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in fit.communicate(timeout=20)[1]
        finally:
            fit.kill()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    code = """
X = rng.random((50_000, 2))
labels = cluster(X, 0.005, 5).labels
if os.fork() == 0:
    os._exit(7 if (cluster(X, 0.005, 5).labels == labels).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python(code).stdout == "7\n"


def test_the_cache_is_reused_until_a_callee_in_another_file_changes(tmp_path):
    shutil.copytree(Path(ebbscan.__file__).parent, tmp_path / "ebbscan", ignore=shutil.ignore_patterns("__pycache__"))
    code = "from ebbscan.engine.sets import number_sets; number_sets(np.zeros(1, np.int32))"
    env = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert "Compiling" in python(code, **env).stderr
    assert python(code, **env).stderr == ""
    with (tmp_path / "ebbscan/engine/lanes.py").open("a") as source:
        source.write("# edited\n")
    assert "Compiling" in python(code, **env).stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_a_cpu_with_only_sse2_gives_the_same_labels(tmp_path):
    code = """
for columns, eps in (3, 0.06), (24, 1.3):
    print(cluster(rng.random((3000, columns)), eps, 4).labels.tolist())
"""
    plain = python(code, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="", NUMBA_CACHE_DIR=str(tmp_path))
    assert plain.stdout == python(code).stdout
