"""What only a real process shows: Ctrl-C, forking, threads and other CPUs."""

import os
import platform
import signal
import subprocess
import sys

import pytest

PRELUDE = """
import os, signal
import numpy as np
from ebbscan.engine.dbscan import cluster
from ebbscan.engine.progress import watching
rng = np.random.default_rng(0)
"""


def python(code, prelude=PRELUDE, **env):
    command = [sys.executable, "-c", prelude + code]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=240, check=True)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("columns", "eps"), [(20, 0.6), (200, 4)])
def test_ctrl_c_stops_a_fit_that_would_take_minutes(columns, eps):
    code = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored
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


def test_threads_can_make_their_first_fits_at_once():
    code = """
from concurrent.futures import ThreadPoolExecutor
X = rng.random((20_000, 2))
def fit(eps):
    return cluster(X, eps, 5).labels.tolist()
radii = [0.006, 0.007, 0.008, 0.009]
print(list(ThreadPoolExecutor(4).map(fit, radii)) == [fit(eps) for eps in radii])
"""
    assert python(code).stdout == "True\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_a_cpu_with_only_sse2_gives_the_same_labels(tmp_path):
    code = """
for columns, eps in (3, 0.06), (24, 1.3):
    print(cluster(rng.random((3000, columns)), eps, 4).labels.tolist())
"""
    plain = python(code, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="", NUMBA_CACHE_DIR=str(tmp_path))
    assert plain.stdout == python(code).stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 features")
@pytest.mark.parametrize(
    ("features", "too_late", "bits"),
    [
        ("+avx512vnni", "", 512),
        ("+avx512vnni,+avxvnni,-avx512f", "", 256),
        ("+avx512vnni,+avxvnni,-avx2", "", 0),
        ("+avx2", ",+avx512vnni", 0),
    ],
)
def test_bytes_are_multiplied_only_by_instructions_that_llvm_may_use(features, too_late, bits):
    # LLVM aborts the process on any other. The code is not run, so this CPU need not have them.
    code = f"""
import numba
numba.njit(lambda: 0).compile(())
numba.config.CPU_FEATURES += {too_late!r}
from ebbscan.engine.wide.products import BYTE_PRODUCT_BITS, multiply_bytes
numba.njit("(i4[:, ::1], i8[::1], i4[:, ::1], f4[::1])")(lambda a, b, c, d: multiply_bytes(a, b, c, d))
print(BYTE_PRODUCT_BITS)
"""
    assert python(code, "", NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features).stdout == f"{bits}\n"
