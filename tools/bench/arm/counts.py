# SPDX-License-Identifier: MIT
"""Instructions per inference under qemu-aarch64, on one thread. A count is not a time."""

import bisect
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[2] / "build"
QEMU = "qemu-execve-aarch64"

# QEMU's options. Peers choose kernels by the core's identity too, so max is given that of a
# Neoverse V2 or V1.
V2, V1 = "max,midr=0x410fd4f0", "max,midr=0x410fd400"
CORES = {
    "cortex-a53": "cortex-a53",
    "cortex-a76": "cortex-a76",
    "max-sve128": f"{V2},sve128=on,sme=off",
    "max-sve256": f"{V1},sve256=on,sme=off",
    "max-sve512": f"{V1},sve512=on,sme=off",
    **{f"max-sme{bits}": f"{V2},sve128=on,sme{bits}=on" for bits in (128, 256, 512)},
}


@dataclass
class Count:
    by_address: Counter[int] = field(default_factory=Counter)
    dots: int = 0
    log: str = ""

    @property
    def instructions(self) -> int:
        return self.by_address.total()

    def from_library(self) -> Counter[int]:
        """By the distance from libnpu's base, which differs in each run and is in the log."""
        base = int(re.findall(r"file=libnpu.*link map\n.* base: (\w+)", self.log)[0], 16)
        return Counter({address - base: count for address, count in self.by_address.items()})

    def by_function(self) -> Counter[str]:
        """For addresses that count from libnpu's base."""
        library = BUILD / "arm64/lib/libnpu.so"
        size = library.stat().st_size
        listing = subprocess.check_output(["llvm-nm-19", "-n", library], text=True)
        functions = re.findall(r"^(\w+) [tT] (\w+)", listing, re.MULTILINE)
        starts = [int(start, 16) for start, _ in functions]
        counts: Counter[str] = Counter()
        for address, instructions in self.by_address.items():
            is_ours = starts[0] <= address < size
            name = functions[bisect.bisect(starts, address) - 1][1] if is_ours else "elsewhere"
            counts[name] += instructions
        return counts


def emulate(core: str, root: Path, command: list[str | Path], env: dict[str, str]) -> list[Count]:
    """What the command executed up to each of its marks, and from the last one on."""
    counts: list[Count] = []
    with tempfile.NamedTemporaryFile("r") as log:
        plugin = f"{BUILD}/bench/libcount_instructions.so,out={log.name}"
        options = ["-cpu", CORES[core], "-L", str(root), "-plugin", plugin]
        options += [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
        result = subprocess.run(
            [QEMU, *options, *command], capture_output=True, text=True, check=False
        )
        if result.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed on {core}:\n{result.stderr}")
        for line in log:
            mark, instructions, dots, address = map(int, line.split())
            if mark == len(counts):
                counts.append(Count(log=result.stderr))
            counts[-1].by_address[address] += instructions
            counts[-1].dots += dots
    return counts


def count_libnpu(core: str, folder: Path, options: list[str]) -> Count:
    """Two runs minus one; for a language model, two tokens minus one."""
    work: list[str | Path] = ["bench", "--warmup", "0"]
    for index in range(len(list(folder.glob("input_*.npy")))):
        work += ["-i", folder / f"input_{index}.npy"]
    if (folder / "prompt.npy").exists():
        work = ["generate", "--prompt", folder / "prompt.npy"]
    command = [BUILD / "arm64/bin/npu", *work, folder / "model.tflite", *options]
    command += ["--backend", "cpu", "--strict", "--threads", "1", "-n"]
    root, env = BUILD / "arm64/sysroot", {"LD_DEBUG": "files"}
    (one,), (two,) = (emulate(core, root, [*command, runs], env) for runs in "12")
    by_address = two.from_library()
    by_address.subtract(one.from_library())
    return Count(by_address=by_address, dots=two.dots - one.dots)


def describe_cpus(root: Path) -> None:
    """QEMU would show the host's list, unless the guest's root has one."""
    cpus = root / "sys/devices/system/cpu"
    cpus.mkdir(parents=True)
    for name in ("possible", "present", "online"):
        (cpus / name).write_text("0\n")


def count_peer(core: str, folder: Path, peer: str, packages: Path) -> Count:
    """The second run, since the first may still prepare weights."""
    libraries = packages / "usr/lib/aarch64-linux-gnu"
    env = {
        "LD_LIBRARY_PATH": f"{libraries}/blas:{libraries}/lapack",
        "PYTHONHOME": str(packages / "usr"),
        "PYTHONPATH": f"{packages}/wheels:{HERE.parent}/transformers",
        "OMP_NUM_THREADS": "1",
    }
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for top in ("lib", "usr"):
            os.symlink(packages / top, root / top)
        describe_cpus(root)
        python = packages / "usr/bin/python3"
        return emulate(core, root, [python, HERE / "emulated_peer.py", peer, folder], env)[-2]
