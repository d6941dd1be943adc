from branchtrunk.cli.reference import reference
from making import ROOT


def test_the_settings_page_is_what_the_typed_settings_say():
    assert (ROOT / "docs/settings.md").read_text() == reference(), "run `make docs`"
