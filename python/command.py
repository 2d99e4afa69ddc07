#!python
# SPDX-License-Identifier: MIT
"""Starts the npu command in the package, with no time spent on importing that."""

import importlib.util
import os
import signal
import sys

spec = importlib.util.find_spec("npu")
if spec is None or spec.origin is None:
    sys.exit("npu: the Python package libnpu is missing")
# Python ignores these, which a program would inherit.
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(spec.origin), "bin", "npu"), ["npu", *sys.argv[1:]])
