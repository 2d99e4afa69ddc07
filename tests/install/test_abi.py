# SPDX-License-Identifier: MIT
"""The interfaces agree with their record, and the check tells a break from growth."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from commands import ROOT, run

CHECK = [sys.executable, ROOT / "tools/abi/abi.py"]
PLAN, BASE, IOCTLS = "npu/plan.h", "npu/base.h", "drm/npu_accel.h"


def append(header, block, line):
    return header, rf"(?s)(\b{block} \{{.*?)\n\}};", rf"\1\n{line}\n}};"


GROWTH = [
    append(PLAN, "struct npu_plan_options", "uint64_t more;"),
    append(BASE, "struct npu_tensor_info", "const char *more;"),
    append(BASE, "enum npu_type", "NPU_TYPE_MORE,"),
    append(IOCTLS, "struct drm_npu_submit", "__u64 more;"),
    (PLAN, "\nNPU_API", "\n#define NPU_MORE 4\nNPU_API int npu_more(void);\nNPU_API"),
]

# Each comes on top of the growth, which must not hide it. The key is in the report.
BREAKS = {
    "npu_plan_options": (PLAN, r"const char \*isa;", r"void *early;\g<0>"),
    "max_iterations": (PLAN, "uint64_t max_iterations;", "uint32_t max_iterations;"),
    "quant_axis": (BASE, r"(uint32_t quant_axis;)(\s+uint32_t flags;)", r"\2\1"),
    "scales": (BASE, r"const float \*scales", "const double *scales"),
    "npu_param": append("npu/builder.h", "struct npu_param", "uint64_t more;"),
    "NPU_TYPE_FLOAT16": (BASE, "NPU_TYPE_FLOAT16,", r"NPU_TYPE_EARLY, \g<0>"),
    "NPU_PLAN_FP16": (PLAN, r"NPU_PLAN_FP16 \(.*", "NPU_PLAN_FP16 64"),
    "npu_isa_name": (PLAN, r"npu_isa_name\(", r"\g<0>int early, "),
    "npu_plan_destroy": (PLAN, r"NPU_API void npu_plan_destroy.*", ""),
    "npu_worker_fn": ("npu/scheduler.h", r"\(\*npu_worker_fn\)\(", r"\g<0>int early, "),
    "drm_npu_wait": (IOCTLS, "__s32 status;", "__s64 status;"),
    "DRM_IOCTL_NPU_WAIT": (IOCTLS, r"IOWR\(DRM_NPU_WAIT", "IOWR(DRM_NPU_SUBMIT"),
    "npu_program_binding": append("npu_program.h", "struct npu_program_binding", "__le64 more;"),
    "NPU_PROGRAM_MAGIC": ("npu_program.h", "MAGIC 0x00", "MAGIC 0x01"),
}


def edit(header, pattern, replacement):
    path = Path("include", header)
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


def fake_library(names, version="NPU_1.0", soname="libnpu.so.1"):
    Path("lib").mkdir(exist_ok=True)
    Path("fake.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names))
    Path("fake.map").write_text(f"{version} {{ global: npu_*; local: *; }};")
    options = f"-Wl,--version-script=fake.map,-soname={soname}"
    run("gcc", "-shared", "-fPIC", options, "fake.c", "-o", "lib/libnpu.so")


@pytest.fixture
def check(prefix):
    """Records a copy of the headers with a library of two functions, then lets both grow."""
    shutil.copytree(prefix / "include", "include")
    fake_library(["npu_a", "npu_b"])
    run(*CHECK, ".", "--folder", ".", "--record")
    fake_library(["npu_a", "npu_b", "npu_more"])
    for change in GROWTH:
        edit(*change)
    return lambda status: run(*CHECK, ".", "--folder", ".", status=status)


def test_the_record_holds(prefix):
    run(*CHECK, prefix)


def test_growth_passes(check):
    check(0)


@pytest.mark.parametrize("name", BREAKS)
def test_a_changed_header_fails(check, name):
    edit(*BREAKS[name])
    assert name in check(1).partition("types.xml records")[2]


@pytest.mark.parametrize(
    "library",
    [[["npu_a"]], [["npu_a", "npu_b"], "NPU_2.0"], [["npu_a", "npu_b"], "NPU_1.0", "libnpu.so.2"]],
)
def test_a_changed_library_fails(check, library):
    fake_library(*library)
    assert "symbols.xml records" in check(1)
