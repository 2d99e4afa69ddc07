# SPDX-License-Identifier: MIT
"""The manual against the headers, and against itself."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted((ROOT / "Documentation").glob("*.md"))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def links(page):
    """Each relative link, as its file and its anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), path


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {path for path, _ in links(ROOT / "README.md")}


def test_the_reference_has_the_functions_of_the_headers():
    headers = "".join(header.read_text() for header in (ROOT / "libnpu/include/npu").glob("*.h"))
    declared = set(re.findall(r"^(?:NPU_API|static inline)[^(;]*?(npu_\w+)\(", headers, flags=re.M))
    reference = (ROOT / "Documentation/api.md").read_text().partition("\n## Reference\n")[2]
    assert "npu_version" in declared
    assert set(re.findall(r"`(npu_\w+)\(", reference)) == declared
