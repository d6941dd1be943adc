from branchtrunk.data.writing.names import file_names


def test_labels_become_distinct_names_that_hold_no_path():
    labels = ["a/b", "a_b", "A_B", "..", "1.5", "1.5", "c:\\d", "é" * 300]
    assert file_names(labels) == ["a_b~3", "a_b", "A_B~2", "_.", "1.5", "1.5~2", "c__d", "é" * 50]
