import pytest

from branchtrunk.atomic import replacing, write_text


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    write_text(tmp_path / "out", "old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "out") as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("first", "second"):
        with replacing(tmp_path / "out") as scratch:
            write_text(scratch / name, name)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["second"]
