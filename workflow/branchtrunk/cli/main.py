"""The `branchtrunk` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import branchtrunk
from branchtrunk.atomic import replacing
from branchtrunk.errors import UserError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Operator learning with DeepONet and its relatives."""


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A surrogate's folder, such as results/burgers/best.")],
    inputs: Annotated[Path, typer.Argument(help="A NetCDF file with the input variables.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The NetCDF file to write.")],
    at: Annotated[Path | None, typer.Option(help="A NetCDF file with the coordinates to predict at.")] = None,
) -> None:
    """Predict the outputs for new inputs, at the training points or at others."""
    from branchtrunk.data.netcdf import read_netcdf

    try:
        if output.is_dir():
            raise UserError(f"{output}: is a folder. Name the file to write.")
        for source in filter(None, (inputs, at)):
            if output.exists() and source.exists() and output.samefile(source):
                raise UserError(f"{output}: is also an input, and would be lost. Choose another name.")
        fields = branchtrunk.load(model).predict(read_netcdf(inputs), at=read_netcdf(at) if at else None)
        with replacing(output) as scratch:
            fields.to_netcdf(scratch, engine="netcdf4")
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
    if names := fields.attrs.get("interpolated_inputs"):
        typer.echo(f"Interpolated to the training sensors: {names}.", err=True)
    for name, flags in fields.data_vars.items():
        if flags.dtype == bool and flags.any():
            typer.echo(f"{int(flags.sum())} points lie outside the trained domain, and are NaN: see {name}.", err=True)
