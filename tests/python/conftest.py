# SPDX-License-Identifier: MIT
import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.filterwarnings("error::npu.FallbackWarning"))
