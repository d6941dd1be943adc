from branchtrunk.figures.curves import sweep_figure


def lines(key, values):
    """The kth value has an error of k + 1."""
    errors = [{"u": {"relative_l2_mean": k + 1}} for k in range(len(values))]
    metrics = [{"outputs": each, "seeds": {"0": each}} for each in errors]
    figure = sweep_figure("a", [key], [("a", "", "pod", {key: each}) for each in values], metrics)
    return {line.get_label(): line.get_xydata().tolist() for line in figure.axes[0].lines}


def test_a_null_is_drawn_across_the_curve_of_the_other_values():
    assert lines("labelled", [50, None, 200]) == {"pod": [[50, 1], [200, 3]], "pod, labelled None": [[0, 2], [1, 2]]}


def test_numbers_that_yaml_reads_as_text_lie_in_order_and_words_as_given():
    assert lines("learning_rate", ["1e-3", "3e-4"]) == {"pod": [[3e-4, 2], [1e-3, 1]]}
    assert lines("activation", ["tanh", "gelu"]) == {"pod": [[0, 1], [1, 2]]}
