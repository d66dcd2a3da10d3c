"""An installed copy: where it keeps its compiled kernels, and what it does when they are stale or damaged."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ebbscan

# Cached kernels work alike, so a tiny one stands for all of them.
TINY_KERNEL = """
from .jit import kernel

@kernel
def second(values):
    return values[1] ** 1.5
"""
PRELUDE = "import sys, numpy as np\nfrom ebbscan.engine.tiny import second\n"
CALL = "assert second(np.array([1.0, 4.0])) == 8"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="knows Linux's cache folder")


class Install:
    """A copy of the package, and a home and working folder for its user."""

    def __init__(self, root):
        self.root, self.home, self.engine = root, root / "home", root / "site/ebbscan/engine"
        shutil.copytree(Path(ebbscan.__file__).parent, self.engine.parent, ignore=shutil.ignore_patterns("__pycache__"))
        (self.engine / "tiny.py").write_text(TINY_KERNEL)
        self.home.mkdir(0o700)

    def start(self, code=CALL, **settings):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
        env |= {"PYTHONPATH": str(self.root / "site"), "HOME": str(self.home), **settings}
        command = [sys.executable, "-c", PRELUDE + code]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, env=env, cwd=self.root, text=True, **pipes)

    def run(self, code=CALL, **settings):
        return complaints(self.start(code, **settings))

    def make_read_only(self):
        (self.engine / "__pycache__").touch()  # a file in the folder's place stops root too

    def kernels(self):
        return list(self.root.rglob("*.kernel"))


def complaints(process):
    errors = process.communicate(timeout=240)[1]
    assert process.returncode == 0, errors
    return errors


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_the_cache_is_reused_until_a_callee_in_another_file_changes(install):
    assert "Later runs skip" in install.run()
    assert install.run() == ""
    with (install.engine / "lanes.py").open("a") as source:
        source.write("# edited\n")
    assert "Compiling" in install.run()
    assert len(install.kernels()) == 1


def test_damaged_kernels_are_compiled_again_and_replaced(install):
    code = "for dtype in 'f8', 'f4', 'i8': assert second(np.array([1, 4], dtype)) == 8"
    install.run(code)
    empty, cut_off, altered = install.kernels()
    empty.write_bytes(b"")
    cut_off.write_bytes(cut_off.read_bytes()[:1000])
    content = altered.read_bytes()
    altered.write_bytes(content[:500] + b"\xff" * 500 + content[1000:])
    assert "Compiling" in install.run(code + "\nassert not second.stats.cache_hits")
    assert install.run(code) == ""


def test_first_runs_at_the_same_time_keep_each_others_kernels(install):
    wait = "print(flush=True); sys.stdin.read()\n"
    calls = [f"assert second(np.array([1, 4], '{dtype}')) == 8" for dtype in ("f8", "f8", "i4")]
    processes = [install.start(wait + call) for call in calls]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
        process.stdin = None
    for process in processes:
        complaints(process)
    assert install.run("\n".join(calls)) == ""


def test_bounds_checks_have_kernels_of_their_own_that_raise_when_loaded(install):
    code = "try: second(np.ones(2)[:1])\nexcept IndexError: sys.stderr.write('caught')"
    assert "caught" not in install.run(code)
    assert install.run(code, NUMBA_BOUNDSCHECK="1").endswith("caught")
    assert install.run(code, NUMBA_BOUNDSCHECK="1") == "caught"


@linux_only
def test_a_read_only_install_keeps_kernels_in_the_home(install):
    install.make_read_only()
    assert "Later runs skip" in install.run()
    assert install.run() == ""
    assert [kernel.is_relative_to(install.home / ".cache") for kernel in install.kernels()] == [True]


@linux_only
@pytest.mark.parametrize("home", ["open to all", "unwritable", "unknown"])
def test_a_read_only_install_without_a_private_home_keeps_nothing_and_says_so(install, home):
    install.make_read_only()
    install.home.chmod(0o1777)
    homes = {"open to all": install.home, "unwritable": os.devnull, "unknown": "~"}  # Python leaves "~" as it is
    assert "set NUMBA_CACHE_DIR" in install.run(HOME=str(homes[home]))
    assert install.kernels() == []
