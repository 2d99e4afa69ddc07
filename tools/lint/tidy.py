# SPDX-License-Identifier: MIT
"""Runs clang-tidy on each source in each way that the x86-64 and AArch64 builds compile it."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OTHER_ARCH = "amd64" if platform.machine() == "aarch64" else "arm64"
ARCH_SPECIFIC = re.compile(r"__aarch64__|__x86_64__")
CLANG_FLAGS = ["-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"]
GCC_FLAGS = ("-Werror", "-mstringop-strategy=libcall")
CXX_FLAGS = ["-std=c++17", "-Wall", "-Wextra", f"-I{ROOT}/libnpu/include"]
BPF_FLAGS = [
    "--target=bpf",
    "-D__TARGET_ARCH_" + ("x86" if OTHER_ARCH == "arm64" else "arm64"),
    f"-idirafter/usr/include/{platform.machine()}-linux-gnu",
    f"-I{ROOT}/tools/timeline",
]

Commands = dict[Path, list[list[str]]]


def read_commands(variant: str, folder: str) -> Commands:
    """Configures a build, and returns each source's compiler flags."""
    subprocess.run(
        [ROOT / "tools/setup/build", variant, "build.ninja"], check=True, stdout=subprocess.DEVNULL
    )
    commands: Commands = {}
    for entry in json.loads((ROOT / folder / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        flags = [word for word in words[: words.index("-o")] if word not in GCC_FLAGS]
        if variant != "release":
            flags.append("--target=" + Path(compiler).name.removesuffix("-gcc"))
        commands.setdefault(Path(entry["file"]), []).append(flags)
    return commands


def ways_to_compile(source: Path, host: Commands, other: Commands) -> list[list[str]]:
    if source.name.endswith(".bpf.c"):
        return [BPF_FLAGS]
    if source.suffix == ".cc":
        return [CXX_FLAGS]
    ways = host.get(source, [])
    if not ways or ARCH_SPECIFIC.search(source.read_text()):
        ways = ways + other.get(source, [])
    elif len(ways) > 1:
        # Vector code: the portable build is the same on both.
        ways = ways + [flags for flags in other.get(source, []) if "-DSIMD_PORTABLE" not in flags]
    # What CMake does not build, such as a fuzzer, sees what a unit test sees.
    return ways or next(host[path] for path in host if path.parent == ROOT / "tests/unit")


def outside_headers(source: Path) -> list[str]:
    """The driver's tests include the kernel's own test harness, and the binding Python.h."""
    if ROOT / "python" in source.parents:
        subprocess.run([ROOT / "tools/setup/install", "wheel"], check=True)
        return ["-isystem", sysconfig.get_path("include")]
    if ROOT / "tests/selftests" not in source.parents:
        return []
    tree = subprocess.check_output([ROOT / "tools/vm/kernel-source"], text=True).strip()
    return ["-isystem", f"{tree}/tools/testing/selftests"]


def tidy(job: tuple[Path, list[str]]) -> bool:
    source, flags = job
    flags = flags + outside_headers(source)
    command = ["clang-tidy", "--quiet", str(source), "--", *flags, *CLANG_FLAGS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> None:
    host = read_commands("release", "build")
    other = read_commands(OTHER_ARCH, f"build/{OTHER_ARCH}")
    sources = [ROOT / name for name in sys.argv[1:] if name.endswith((".c", ".cc"))]
    # Its header is there only once the benchmark has built llama.cpp.
    sources = [path for path in sources if path.name != "llama_peer.c"]
    # This clang-tidy does not know SME2. The build has clang's warnings for those files.
    sources = [path for path in sources if path.parent != ROOT / "kernels/sme"]
    jobs = [(path, flags) for path in sources for flags in ways_to_compile(path, host, other)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(tidy, jobs))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
