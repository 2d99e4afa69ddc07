# SPDX-License-Identifier: MIT
import os
import sys
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# For its binding of libnpu.
sys.path.append(str(Path(__file__).parents[1] / "differential"))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--library", default="build/lib/libnpu.so")
    parser.addoption("--rounds", type=int, default=30, help="random cases of each generator")
