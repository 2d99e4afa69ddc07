# SPDX-License-Identifier: MIT
"""Compares the interfaces of an installed libnpu with their record, or records them."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

RECORD = Path(__file__).resolve().parent / "record"
# The driver and the device check each other's version, and no program depends on what they share.
PROTOCOL_HEADER = "npu_protocol.h"
ABIDW = [
    "abidw",
    "--no-architecture",
    "--no-comp-dir-path",
    "--no-corpus-path",
    "--no-elf-needed",
    "--no-parameter-names",
    "--no-show-locs",
    "--type-id-style",
    "hash",
]


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.check_output(command, text=True, cwd=folder)


def declared_functions(headers: str) -> list[str]:
    return re.findall(r"^NPU_API [^(;]*?(\w+)\(", headers, re.MULTILINE)


def probe_source(include: Path) -> str:
    """A variable for each function, type and constant, so that all of them are in the DWARF."""
    paths = sorted(path for path in include.rglob("*.h") if path.name != PROTOCOL_HEADER)
    headers = "".join(path.read_text() for path in paths)
    lines = [f"#include <{path.relative_to(include)}>" for path in paths]
    lines += [f"typeof({name}) *function_{name};" for name in declared_functions(headers)]
    for kind, name in re.findall(r"^(struct|union|enum) (\w+) \{", headers, re.MULTILINE):
        lines.append(f"{kind} {name} *{kind}_{name};")
    for name in re.findall(r'^#define (\w+) +(?!"|__attribute__|/\*)\S', headers, re.MULTILINE):
        # An ioctl's number holds the size of its structure, which may grow.
        value = f"{name} & ~IOCSIZE_MASK" if name.startswith("DRM_IOCTL_") else name
        lines.append(f"enum macro_{name} {{ value_{name} = {value} }} constant_{name};")
    return "\n".join(lines) + "\n"


def describe_types(include: Path, work: Path) -> str:
    (work / "probe.c").write_text(probe_source(include))
    flags = ["-I", str(include), *output_of("pkg-config", "--cflags", "libdrm").split()]
    output_of("gcc", "-g", "-shared", "-fPIC", *flags, "probe.c", "-o", "probe.so", folder=work)
    return output_of(*ABIDW, work / "probe.so")


def describe_symbols(library: Path, work: Path) -> str:
    output_of("strip", library, "-o", work / "stripped.so")
    return output_of(*ABIDW, work / "stripped.so")


def may_grow(struct: ElementTree.Element) -> bool:
    name, first = struct.get("name", ""), struct.find("data-member/var-decl")
    return name.startswith("drm_npu_") or (first is not None and first.get("name") == "size")


def without_growth(description: str, recorded: str) -> str:
    """Cuts off appended fields. A suppression for them would hide other changes to the struct."""
    sizes = {
        struct.get("name"): int(struct.attrib["size-in-bits"])
        for struct in ElementTree.fromstring(recorded).iter("class-decl")
        if "size-in-bits" in struct.attrib and may_grow(struct)
    }
    root = ElementTree.fromstring(description)
    for struct in root.iter("class-decl"):
        size = sizes.get(struct.get("name"))
        if size is None or int(struct.get("size-in-bits", 0)) <= size:
            continue
        struct.set("size-in-bits", str(size))
        for member in struct.findall("data-member"):
            if int(member.attrib["layout-offset-in-bits"]) >= size:
                struct.remove(member)
    return ElementTree.tostring(root, encoding="unicode")


def is_compatible(record: Path, description: str, work: Path) -> bool:
    (work / "new.xml").write_text(without_growth(description, record.read_text()))
    command: list[str | Path] = ["abidiff", "--no-default-suppression", "--no-added-syms"]
    result = subprocess.run([*command, record, work / "new.xml"], capture_output=True, text=True)
    if result.returncode:
        print(f"This breaks what {record.name} records:\n{result.stdout}{result.stderr}")
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="holds include/ and lib/libnpu.so")
    parser.add_argument("--record", action="store_true", help="replace the record")
    parser.add_argument("--folder", type=Path, default=RECORD, help="where the record is")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        descriptions = {
            arguments.folder / "symbols.xml": describe_symbols(prefix / "lib/libnpu.so", work),
            arguments.folder / "types.xml": describe_types(prefix / "include", work),
        }
        if arguments.record:
            for record, description in descriptions.items():
                record.write_text(description)
        broken = [
            path for path, text in descriptions.items() if not is_compatible(path, text, work)
        ]
    sys.exit(1 if broken else 0)


if __name__ == "__main__":
    main()
