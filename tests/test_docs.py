import re
import subprocess
import sys

import pytest

from branchtrunk.cli.reference import reference
from making import ROOT


def test_the_settings_page_is_what_the_typed_settings_say():
    assert (ROOT / "docs/settings.md").read_text() == reference(), "run `make docs`"


def test_the_tables_are_those_of_the_published_results():
    result = subprocess.run([sys.executable, ROOT / "benchmarks/tables", "--check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"`[^`]*`", "", page.read_text())):
        path = page.parent / target if target else page
        assert path.is_file(), target
        if heading:
            assert re.search(f"^#+ {heading.replace('-', '[ -]')}$", path.read_text(), re.IGNORECASE | re.MULTILINE), (
                heading
            )
