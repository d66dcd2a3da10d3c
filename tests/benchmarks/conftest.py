"""The benchmarks are not installed with the package, so their tests import them from the repository root."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
