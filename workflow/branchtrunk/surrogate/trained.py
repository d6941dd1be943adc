"""A trained model, and its folder: `model.json` and `weights.safetensors`. Nothing in it is pickled."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import xarray as xr
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save

from branchtrunk.atomic import replacing, write_json
from branchtrunk.config.lookup import model_settings, network_module
from branchtrunk.config.own import SOURCE, is_own
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field, Layout
from branchtrunk.errors import UserError
from branchtrunk.models.constrained import Constrained
from branchtrunk.models.network import BaseNetwork, Tables
from branchtrunk.models.settings import ModelSettings
from branchtrunk.surrogate.amplitude import Amplitude
from branchtrunk.surrogate.namespace import Array, with_tensors
from branchtrunk.surrogate.prior import Prior
from branchtrunk.surrogate.scaling import Frame, Scale
from branchtrunk.surrogate.scattered import Regression
from branchtrunk.surrogate.seal import HAS_TRUST, KEY, is_sealed, read_trust, seal
from branchtrunk.surrogate.trust import Trust

FORMAT = 1
# The copy of a user's own model file.
CODE = "model.py"
MEND = " Copy it again, or run its study again."


def network_class(settings: ModelSettings) -> type[BaseNetwork]:
    return import_module(
        type(settings).__module__ if is_own(settings.model) else network_module(settings.model)
    ).Network


def built(settings: ModelSettings, layout: Layout, tables: Tables) -> BaseNetwork:
    kind = network_class(settings)
    return Constrained(kind, settings, layout, tables) if settings.informed else kind(settings, layout, tables)


def restored(settings: ModelSettings, layout: Layout, tables: Tables, state: Mapping[str, Any]) -> BaseNetwork:
    # Building a network draws initial weights, which must not disturb the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        network = built(settings, layout, tables)
    network.load_state_dict(state)
    return network.eval()


@dataclass(frozen=True)
class Trained:
    settings: ModelSettings
    layout: Layout
    geometry: dict[str, xr.Variable]
    """The coordinates, labels and cells that all samples share.

    A moving mesh has its mean position here. A cloud has the least and the greatest value of each coordinate.
    """
    scales: dict[str, Scale]
    frames: dict[str, Frame]
    """Of the outputs, and of the inputs that the network reads where they lie."""
    network: BaseNetwork
    regressions: dict[str, Regression]
    """Of the inputs that are read as sets."""
    priors: dict[str, Prior] = dataclasses.field(default_factory=dict)
    """Of the inputs on fixed sensors. `assimilate` and sweeps draw on them."""
    provenance: dict[str, Any] = dataclasses.field(default_factory=dict)
    trust: Trust | None = None
    """Evaluation adds it."""
    amplitudes: dict[str, Amplitude] = dataclasses.field(default_factory=dict)
    """Of the outputs that the network learned divided by their amplitude."""
    bounds: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    """`(2, component, 1)`, for the outputs that have a least or a greatest value."""

    @property
    def file_attrs(self) -> dict[str, str]:
        """For a file of its predictions."""
        return {"branchtrunk_provenance": json.dumps({"settings": self._stored_settings, **self.provenance})}

    @property
    def _stored_settings(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json") | {"model": Path(self.settings.model).name}

    def is_set(self, field: Field) -> bool:
        """Whether an input may come at any sensors."""
        return field.on_cloud or field.name in self.regressions

    def basis(self, output: int, points: np.ndarray) -> torch.Tensor:
        """What the network's `forward` takes for an output's points, which are in physical units."""
        unit = torch.from_numpy(self.frames[self.layout.outputs[output].name].forward(points))
        return self.network.trunk(output, self.network.locate(output, unit.to(self.network.dtype)))

    def postprocessed(self, field: Field, values: Array, inputs: Sequence[Array]) -> Array:
        """Return an output's unscaled `(..., sample, component, point)` times its amplitude, and within its bounds.

        The arrays are NumPy's, which are changed in place, or torch's. The inputs are in physical units.
        """
        amplitude, bounds = self.amplitudes.get(field.name), self.bounds.get(field.name)
        if isinstance(values, np.ndarray):
            if amplitude:
                values *= amplitude(inputs)
            return values if bounds is None else values.clip(*bounds, out=values)
        if amplitude:
            values = values * with_tensors(amplitude)(inputs)
        if bounds is None:
            return values
        # ONNX does not say what its Min and Max make of NaN.
        low, high = torch.tensor(bounds[0]), torch.tensor(bounds[1])
        return torch.where(values < low, low, torch.where(values > high, high, values))

    def save(self, folder: Path) -> None:
        numeric = {name: each for name, each in self.geometry.items() if each.dtype.kind in "fiub"}
        sections: dict[str, dict[str, Any]] = {
            "parameter": self.network.state_dict(),
            "table": self.network.tables(),
            "geometry": {name: each.values for name, each in numeric.items()},
            **{f"scale.{name}": asdict(each) for name, each in self.scales.items()},
            **{f"frame.{name}": asdict(each) for name, each in self.frames.items()},
            **{f"regression.{name}": asdict(each) for name, each in self.regressions.items()},
            **{f"prior.{name}": asdict(each) for name, each in self.priors.items()},
            **{f"amplitude.{name}": asdict(each) for name, each in self.amplitudes.items()},
            "bounds": self.bounds,
        }
        tensors = {
            f"{section}/{key}": torch.asarray(
                value if torch.is_tensor(value) else np.array(value), copy=True
            ).contiguous()
            for section, arrays in sections.items()
            for key, value in arrays.items()
        }
        description = {
            "format": FORMAT,
            HAS_TRUST: bool(self.trust),
            "settings": self._stored_settings,
            "provenance": self.provenance,
            "layout": self.layout.model_dump(mode="json"),
            "geometry": {
                name: {"dims": each.dims, "attrs": {key: np.asarray(v).tolist() for key, v in each.attrs.items()}}
                | (
                    {}
                    if name in numeric
                    else {"labels": label_text(each).tolist(), "bytes": isinstance(each.values.flat[0], bytes)}
                )
                for name, each in self.geometry.items()
            },
        }
        weights = save(tensors)
        with replacing(folder) as scratch:
            write_json(scratch / "model.json", description | {KEY: (checksum := seal(description, weights))})
            (scratch / "weights.safetensors").write_bytes(weights)
            if self.trust:
                self.trust.save(scratch, checksum)
            if is_own(self.settings.model):
                (scratch / CODE).write_bytes(getattr(import_module(type(self.settings).__module__), SOURCE))

    @classmethod
    def load(cls, folder: Path, trusted: bool = False) -> Self:
        if not (folder / "model.json").is_file():
            raise UserError(
                f"{folder}: is not a surrogate, for it has no model.json. "
                "Give results/<study>/best or results/<study>/<variant>/model."
            )
        try:
            description = json.loads((folder / "model.json").read_bytes())
            if (found := description["format"]) != FORMAT:
                raise UserError(f"{folder}: has model format {found}, but this release reads format {FORMAT}.")
            if is_own(description["settings"]["model"]) and not trusted:
                raise UserError(
                    f"{folder}: this surrogate has code of its own, in {CODE}, and loading it runs that code. "
                    "If you trust it, pass `trusted=True`, or on the command line `--trusted`."
                )
            if not is_sealed(description, weights := (folder / "weights.safetensors").read_bytes()):
                raise UserError(f"{folder}: the surrogate is damaged (its files do not match their checksum).{MEND}")
            trust = Trust.of(*files) if (files := read_trust(folder, description)) else None
            return dataclasses.replace(cls._build(description, load(weights), folder / CODE), trust=trust)
        except (
            OSError,
            KeyError,
            RuntimeError,
            TypeError,
            UnicodeDecodeError,
            json.JSONDecodeError,
            SafetensorError,
            ValidationError,
        ) as error:
            reason = str(error).splitlines()[0]
            raise UserError(f"{folder}: the surrogate is damaged ({type(error).__name__}: {reason}).{MEND}") from None

    @classmethod
    def _build(cls, description: dict[str, Any], tensors: dict[str, torch.Tensor], code: Path) -> Self:
        def section(name: str) -> dict[str, torch.Tensor]:
            return {key.removeprefix(f"{name}/"): each for key, each in tensors.items() if key.startswith(f"{name}/")}

        # A variable's name may have a slash, and the name of an array that describes it has none.
        owned: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, tensor in tensors.items():
            owned[key.rpartition("/")[0]][key.rpartition("/")[2]] = tensor.numpy()

        settings = model_settings(description["settings"], code=code)
        layout = Layout.model_validate(description["layout"])
        network = restored(settings, layout, section("table"), section("parameter"))
        numeric, bounds = ({name: each.numpy() for name, each in section(k).items()} for k in ("geometry", "bounds"))
        geometry = {
            name: xr.Variable(each["dims"], _labels(each) if "labels" in each else numeric[name], each["attrs"])
            for name, each in description["geometry"].items()
        }
        scales = {field.name: Scale(**owned[f"scale.{field.name}"]) for field in layout.fields}

        def of_fields(name: str, kind: type) -> dict[str, Any]:
            return {field.name: kind(**each) for field in layout.fields if (each := owned[f"{name}.{field.name}"])}

        return cls(
            settings,
            layout,
            geometry,
            scales,
            of_fields("frame", Frame),
            network,
            of_fields("regression", Regression),
            of_fields("prior", Prior),
            description.get("provenance", {}),
            amplitudes=of_fields("amplitude", Amplitude),
            bounds=bounds,
        )


def _labels(stored: dict[str, Any]) -> np.ndarray:
    """Of the type that the user's file has, so that a result lines up with it."""
    return np.array([each.encode() for each in stored["labels"]] if stored["bytes"] else stored["labels"])
