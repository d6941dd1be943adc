"""The `branchtrunk` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import branchtrunk
from branchtrunk.errors import UserError

app = typer.Typer(
    help="Operator learning with DeepONet and its relatives.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Model = Annotated[Path, typer.Argument(help="A surrogate's folder, such as results/wells/best.")]
Trusted = Annotated[bool, typer.Option("--trusted", help="Let a surrogate run the code that it carries.")]


@app.command()
def inspect(
    files: Annotated[list[str], typer.Argument(help="Data files, folders of runs, or patterns.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new file for the config.")] = None,
) -> None:
    """Show what is in data files, and propose a study config."""
    from branchtrunk.atomic import write_text
    from branchtrunk.cli.inspection.text import inspection

    with _one_line_errors():
        if output and os.path.lexists(output):
            raise UserError(f"{output}: exists already. Choose another name, or delete it.")
        text = inspection(files)
        typer.echo(text, nl=False)
        if output:
            write_text(output, text)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context, config: Annotated[Path, typer.Argument(help="A study config.")]) -> None:
    """Build the studies of a config into results/ here, or its `results` folder. Further options go to Snakemake."""
    from branchtrunk.cli.run import run_pipeline

    with _one_line_errors():
        sys.exit(run_pipeline(config, context.args))


@app.command()
def predict(
    model: Model,
    inputs: Annotated[list[str], typer.Argument(help="Files with the inputs. NAME=FILE names a bare array.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write: .nc, .vtu, .vtp, .pvd or .csv.")],
    at: Annotated[Path | None, typer.Option(help="A file with the coordinates or the mesh to predict at.")] = None,
    steps: Annotated[int | None, typer.Option(help="Roll out: feed the output back this many times.")] = None,
    level: Annotated[
        float | None, typer.Option(help="Add error bars that hold this share of values, such as 0.9.")
    ] = None,
    whole_field: Annotated[bool, typer.Option("--whole-field", help="They hold that share of whole fields.")] = False,
    dims: Annotated[list[str] | None, typer.Option(help="Name an array's axes, as in u=run,x.")] = None,
    trusted: Trusted = False,
) -> None:
    """Predict the outputs for new inputs, at the training points or at others."""
    from branchtrunk.data.writing.formats import output_format

    with _one_line_errors():
        if not output.exists():
            # This is found before torch is imported. What is wrong with a file that exists is said below.
            output_format(output)
        from branchtrunk.surrogate.to_file import predict_to

        axes = {name: listed.split(",") for name, _, listed in (text.partition("=") for text in dims or ())}
        surrogate = branchtrunk.load(model, trusted)
        notes = predict_to(surrogate, output, inputs, at, steps, level, whole_field, axes, sources=[model])
    for note in notes:
        typer.echo(note, err=True)


@app.command()
def sweep(
    model: Model,
    settings: Annotated[Path, typer.Argument(help="A YAML file that says what to vary, and what to measure.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    trusted: Trusted = False,
) -> None:
    """Run many designs or random draws, and sum up their outputs."""
    from branchtrunk.cli.sweep import run_sweep

    with _one_line_errors():
        typer.echo("\n".join(run_sweep(branchtrunk.load(model, trusted), settings, output)))


@app.command()
def assimilate(
    models: Annotated[list[Path], typer.Argument(help="Surrogates' folders. An output feeds the inputs of its name.")],
    measurements: Annotated[Path, typer.Option(help="A file of readings, with their coordinates.")],
    noise: Annotated[list[str], typer.Option(help="Of each measured variable, as in T=0.5 or T=1%.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The NetCDF file to write.")],
    known: Annotated[Path | None, typer.Option(help="A file with the inputs that are known.")] = None,
    trusted: Trusted = False,
) -> None:
    """Recover all the fields of coupled surrogates from a few noisy measurements."""
    from branchtrunk.data.netcdf import write_netcdf
    from branchtrunk.data.reading.files import File
    from branchtrunk.ownership.outputs import replacing_netcdf
    from branchtrunk.surrogate.files import read_known, read_measurements

    with _one_line_errors():
        _check_netcdf(output, [*models, measurements, *([known] if known else [])])
        levels = {name: level for name, _, level in (text.rpartition("=") for text in noise)}
        if "" in levels or len(levels) < len(noise):
            raise UserError("--noise: give NAME=VALUE once for each measured variable, as in T=0.5.")
        surrogates = [branchtrunk.load(each, trusted) for each in models]
        layouts = [each.model.layout for each in surrogates]
        readings, given = (
            read_measurements(layouts, File(measurements)),
            read_known(layouts, File(known)) if known else None,
        )
        fields = branchtrunk.assimilate(surrogates, readings, levels, given)
        with replacing_netcdf(output) as scratch:
            write_netcdf(fields, scratch)
    typer.echo(
        f"The fields miss the readings by {fields.misfit:.2g} times their noise. Far over 1, do not trust them.",
        err=True,
    )


@app.command()
def export(
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="The ONNX file to write.")],
    trusted: Trusted = False,
) -> None:
    """Write a surrogate, with its scaling, as an ONNX graph."""
    from importlib.util import find_spec

    with _one_line_errors():
        if not find_spec("onnxscript"):
            raise UserError("Exporting needs onnxscript. Install branchtrunk with its extra `export`.")
        from branchtrunk.surrogate.export import export as write_onnx

        _check_output(output, [model])
        write_onnx(branchtrunk.load(model, trusted).model, output)


@app.command()
def compare(
    summary: Annotated[Path, typer.Argument(help="A run's table, or its results folder.")] = Path(
        "results/summary.csv"
    ),
    against: Annotated[
        list[Path] | None, typer.Option(help="Another run's table. By default, the published ones.")
    ] = None,
    factor: Annotated[float, typer.Option(min=1, help="Errors that differ by less than this factor agree.")] = 1.5,
) -> None:
    """Say which of a run's errors differ from the published ones. Exits with 1 if any does."""
    from branchtrunk.cli.compare import PUBLISHED
    from branchtrunk.cli.compare import compare as compare_tables
    from branchtrunk.cli.run import ROOT

    with _one_line_errors():
        lines, agree = compare_tables(
            summary, against or [ROOT / "results/published" / each for each in PUBLISHED], factor
        )
    typer.echo("\n".join(lines))
    sys.exit(not agree)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


def _check_netcdf(output: Path, sources: list[Path]) -> None:
    from branchtrunk.data.reading.formats import SUFFIXES
    from branchtrunk.ownership.outputs import check_output

    _check_output(output, sources)
    if not output.is_dir() and output.suffix.lower() not in SUFFIXES["netcdf"]:
        raise UserError(f"{output}: predictions are written as NetCDF, so its name must end in .nc.")
    check_output(output, near=sources)


def _check_output(output: Path, sources: list[Path]) -> None:
    from branchtrunk.ownership.outputs import check_no_input

    check_no_input(output, {source.resolve() for source in sources})
