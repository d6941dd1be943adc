"""Error bars, flags and sweeps on fresh draws. It needs the finished runs of `make publish`."""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import xarray as xr

import branchtrunk
from branchtrunk.config.lookup import problem_settings
from branchtrunk.config.studies import read_config
from branchtrunk.config.sweep import Sweep
from branchtrunk.evaluation.sweep.designs import Designs
from branchtrunk.problems.shared.generate import draw_samples
from branchtrunk.surrogate.predict import Surrogate

SWEEPS = Path(__file__).parents[1] / "config/sweeps"
Row = tuple[str, str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    table = pd.DataFrame([*sweeps(), *bands(), *flags()], columns=["measure", "value"])
    table.to_csv(parser.parse_args().output, index=False)
    print(table.to_string(index=False))


def fresh(problem: str, count: int = 1000, **settings: object) -> xr.Dataset:
    samples = {"train": count, "validation": 1, "calibration": 0, "test": 1}
    return draw_samples(problem_settings({"problem": problem, "seed": 1, "samples": samples} | settings)).dataset


def bands() -> Iterator[Row]:
    for problem, variant, name, count in (
        ("antiderivative", "deeponet", "s", 1000),
        ("burgers", "fno", "u", 1000),
        ("darcy", "fno", "u", 300),
    ):
        surrogate, data = branchtrunk.load(f"results/{problem}/{variant}/model"), fresh(problem, count)
        each, whole = (surrogate.predict(data, level=0.9, whole_field=flag) for flag in (False, True))
        held, wholly = (
            (band[f"{name}_lower"] <= data[name]) & (data[name] <= band[f"{name}_upper"]) for band in (each, whole)
        )
        constant = 2 * np.quantile(abs(each[name] - data[name]), float(held.mean()))
        width = float((each[f"{name}_upper"] - each[f"{name}_lower"]).mean() / constant)
        fields = float(wholly.all(data[name].dims[1:]).mean())
        yield (
            f"90% bands of `{variant}` on {problem}: values held, width over a constant band's, whole fields held",
            f"{float(held.mean()):.1%}, {width:.2f}, {fields:.1%}",
        )


def flags() -> Iterator[Row]:
    gaussian, waves = fresh("antiderivative"), fresh("burgers")
    quicker = {
        "antiderivative": fresh("antiderivative", length_scale=0.05).u,
        "burgers": waves.u0.copy(data=np.tile(waves.u0.values[:, ::4], 4)),
    }
    for problem, usual in (("antiderivative", gaussian.u), ("burgers", waves.u0)):
        surrogate = branchtrunk.load(f"results/{problem}/best")
        shares = (
            surrogate.predict(each.to_dataset()).out_of_distribution.mean()
            for each in (usual, 3 * usual, quicker[problem])
        )
        yield (
            f"Flagged on {problem}: ordinary, three times the amplitude, four times the frequencies",
            ", ".join(f"{float(each):.1%}" for each in shares),
        )


def sweeps() -> Iterator[Row]:
    reactor, problem = branchtrunk.load("results/reactor/best"), problem_settings({"problem": "reactor"})
    runs = {
        "draws": read_config(SWEEPS / "reactor_draws.yaml"),
        "designs": read_config(SWEEPS / "reactor_designs.yaml"),
    }
    timed = {name: _timed(reactor, settings) for name, settings in runs.items()}
    # Linux counts kilobytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    yield "10,000 reactor draws", f"{timed['draws'][0]:.1f} s, {peak} MB"
    yield "1,000 reactor designs", f"{timed['designs'][0]:.2f} s"
    surrogate = branchtrunk.load("results/antiderivative/deeponet/model")
    settings = {"vary": {"u": {"normal": [0, 1], "length": 0.2}}, "quantities": {"top": {"max": "s"}}}
    yield (
        "1,000 antiderivative draws, with `deeponet`",
        f"{1e3 * median(_timed(surrogate, settings)[0] for _ in range(21)):.0f} ms",
    )
    for name, (_, result) in timed.items():
        designs, began, hot = Designs(reactor.model, Sweep.parse(runs[name]), None), time.perf_counter(), []
        for numbers in np.split(np.arange(len(designs)), len(designs) // 250):
            inputs = designs.take(numbers)
            hot.append(problem.run({each: inputs[each].values for each in problem.inputs})["T"].max(axis=(1, 2)))
        yield f"The solver on the reactor {name}", f"{time.perf_counter() - began:.1f} s"
        ours, theirs = result["hot_spot"].values, np.concatenate(hot)
        yield (
            f"The hot spot over those {name}: the rms and the largest error",
            f"{np.sqrt(np.mean((ours - theirs) ** 2)):.1e}, {abs(ours - theirs).max():.1e}",
        )
        if name == "draws":
            for title, each in (("surrogate", ours), ("solver", theirs)):
                yield (
                    f"Its mean, 95% quantile and chance over 1.1, by the {title}",
                    f"{each.mean():.4f}, {np.quantile(each, 0.95):.4f}, {(each > 1.1).mean():.2%}",
                )


def _timed(surrogate: Surrogate, settings: dict[str, object]) -> tuple[float, xr.Dataset]:
    began, result = time.perf_counter(), branchtrunk.sweep(surrogate, settings)
    return time.perf_counter() - began, result


if __name__ == "__main__":
    main()
