"""What happens when a surrogate is fed its own outputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from branchtrunk.figures.comparison import SMALLEST, Colours, plain_powers


def draw_growth(metrics: Mapping[str, Any], colours: Colours, title: str) -> Figure:
    outputs = list(next(iter(metrics.values()))["rollout"])[:4]
    figure = Figure(figsize=(1.5 + 3.4 * len(outputs), 3.2))
    figure.suptitle(f"{title}: the error along a rollout")
    for axes, output in zip(figure.subplots(1, len(outputs), sharey=True, squeeze=False)[0], outputs, strict=True):
        for variant, each in metrics.items():
            errors = np.maximum(np.array(each["rollout"][output], dtype=float), SMALLEST)
            steps = np.arange(len(errors)) + 1
            axes.plot(
                steps,
                errors,
                "o-",
                markersize=3,
                color=colours[variant],
                label=variant if output == outputs[0] else None,
            )
        axes.set(yscale="log", xlabel="step", xticks=steps, title=output)
        axes.grid(color="0.92")
    figure.axes[0].set_ylabel("mean relative L2 error")
    plain_powers(figure.axes[0].yaxis)
    figure.legend(loc="outside right center")
    return figure
