"""The loss of a step on the physics, with that of any labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from branchtrunk.data.symmetry import Action
from branchtrunk.models.constrained import Constrained
from branchtrunk.models.iterative import IterativeSettings
from branchtrunk.models.network import BaseNetwork, Examples
from branchtrunk.physics.jet import Jet, closure
from branchtrunk.physics.places import Places
from branchtrunk.physics.residuals import run
from branchtrunk.physics.statement import Derivative, Physics, Residual, Symbol, inputs_read
from branchtrunk.surrogate.scaling import Frame, Scale
from branchtrunk.training.ensemble import Draw
from branchtrunk.training.feed import Feed, dealt
from branchtrunk.training.objective import Objective

# A face gets this share of a step's points.
FACE_SHARE = 1 / 8
# Single precision would lose too much of a variation that is this many times smaller than its offset.
LARGE_OFFSET = 300
LABELS = "labels_"


@dataclass(frozen=True)
class Lesson:
    """What a network is to learn from the physics."""

    physics: Physics
    weighted: list[tuple[Residual, float]]
    """The residuals that are not built in."""
    scales: Mapping[str, Scale]
    frame: Frame


class ResidualObjective:
    """The norm of each sample's residuals over their sizes. A sum of their norms was measured to stall."""

    def __init__(
        self,
        settings: IterativeSettings,
        network: BaseNetwork,
        lesson: Lesson,
        examples: Examples,
        actions: Mapping[str, Action],
        device: torch.device,
        widen: int = 1,
    ) -> None:
        assert isinstance(network, Constrained)
        self.layout, self.weighted = network.layout, lesson.weighted
        places = Places.between(lesson.physics, close=network.pointwise)
        self.feed = Feed(network.free, examples, actions, device, widen * settings.batch, keep_inputs=True)
        labelled = replace(examples, inputs=[each[: len(examples.outputs[0])] for each in examples.inputs])
        self.labels = Objective(settings, network, labelled, actions, device, widen) if len(labelled) else None
        offset = any((abs(each.centre) > LARGE_OFFSET * each.spread).any() for each in lesson.scales.values())
        self.dtype = torch.float64 if offset else network.dtype
        self.scales = {
            name: [torch.from_numpy(np.array(part[0])).to(device, self.dtype) for part in (each.centre, each.spread)]
            for name, each in lesson.scales.items()
        }
        self.faces = list(dict.fromkeys(residual.face for residual, _ in self.weighted))
        self.regions = [places.region(face) for face in self.faces]
        points = widen * settings.sampled_points if settings.sampled_points else None
        self.counts = [
            min(len(region), max(1, round(points * FACE_SHARE)) if face else points) if points else len(region)
            for face, region in zip(self.faces, self.regions, strict=True)
        ]
        self.all_places = torch.from_numpy(np.concatenate(self.regions)).to(device)
        self.coordinates = torch.from_numpy(places.coordinates()).to(device, self.dtype)
        self.symbols = list(dict.fromkeys(each for residual, _ in self.weighted for each in residual.symbols.values()))
        read = inputs_read(residual for residual, _ in self.weighted)
        self.numbers = {k: torch.from_numpy(places.numbers(self.layout.inputs[k])).to(device) for k in read}
        self.wanted = closure([symbol.derivative for symbol in self.symbols if symbol.kind == "output"])
        outputs = range(len(self.layout.outputs))
        if network.pointwise:
            self.tables = [self._tables(network, lesson.frame, places, output, device) for output in outputs]
        else:
            self.located = [network.locate(k, examples.points[k].to(network.dtype)).to(device) for k in outputs]
        self.places = places.to(device, self.dtype)

    def draw(self, random: np.random.Generator, steps: int) -> dict[str, np.ndarray]:
        draws = self.feed.draw(random, steps)
        if sum(self.counts) < len(self.all_places):
            picks = zip(self.regions, self.counts, strict=True)
            draws["places"] = np.hstack([region[dealt(random, len(region), steps, count)] for region, count in picks])
        labels = self.labels.draw(random, steps) if self.labels else {}
        return draws | {LABELS + key: each for key, each in labels.items()}

    def __call__(self, network: BaseNetwork, draw: Draw) -> Tensor:
        values = self.values(network, draw)
        spans = {
            face: slice(end - count, end) if len(self.faces) > 1 else None
            for face, count, end in zip(self.faces, self.counts, accumulate(self.counts), strict=True)
        }
        parts = []
        for residual, weight in self.weighted:
            span = spans[residual.face]
            result = run(
                residual,
                {name: values[each][:, span] if span else values[each] for name, each in residual.symbols.items()},
            )
            # The weight comes first, since the squares of physical values may not fit in single precision.
            parts.append(result * (weight / result.shape[1] ** 0.5))
        losses = [torch.linalg.vector_norm(torch.cat(parts, dim=1) if len(parts) > 1 else parts[0], dim=1).mean()]
        if self.labels:
            theirs = {key.removeprefix(LABELS): each for key, each in draw.items() if key.startswith(LABELS)}
            losses.append(self.labels(network, theirs))
        return sum(losses[1:], losses[0]).to(network.dtype)

    def values(self, network: BaseNetwork, draw: Draw) -> dict[Symbol, Tensor]:
        """Each symbol at the places of the draw, in physical units: `(sample, place)`."""
        assert isinstance(network, Constrained)
        chosen, inputs = draw.get("places", self.all_places), self.feed.inputs(draw)
        code, features = self.feed.code(network.free, draw, inputs), network.features(inputs)
        scaled = (self._through_trunk if network.pointwise else self._by_differences)(network, code, features, chosen)
        values = {}
        for symbol in self.symbols:
            if symbol.kind == "coordinate":
                values[symbol] = self.coordinates[:, symbol.index].index_select(0, chosen).expand(len(code), -1)
            elif symbol.kind == "output":
                centre, spread = self.scales[self.layout.outputs[symbol.index].name]
                varying = scaled[symbol.index][symbol.derivative].to(self.dtype) * spread
                values[symbol] = varying if symbol.derivative else varying + centre
            else:
                field = self.layout.inputs[symbol.index]
                centre, spread = self.scales[field.name]
                physical = torch.addcmul(centre, inputs[symbol.index][:, 0].to(self.dtype), spread)
                numbers = self.numbers[symbol.index].index_select(0, chosen)
                everywhere = self.places.of(field, physical, symbol.derivative).flatten(1)
                values[symbol] = everywhere.gather(1, numbers.expand(len(code), -1))
        return values

    def _tables(
        self, network: Constrained, frame: Frame, places: Places, output: int, device: torch.device
    ) -> list[Tensor]:
        """The trunk's features, the lift and the envelope, each as `(place, derivative, feature)`."""
        unit = torch.from_numpy(frame.forward(places.coordinates()))
        slopes = torch.from_numpy(np.diag(1 / frame.extent))
        seeds = {key: slopes[key[0]].expand_as(unit) if key else unit for key in self.wanted if len(key) < 2}
        located = network.free.locate(output, Jet(seeds, self.wanted).to(network.dtype)).terms  # type: ignore[attr-defined]
        tables = [torch.stack([located.get(key, 0 * located[()]) for key in self.wanted], dim=1)]
        for name in ("lift", "envelope"):
            rows = network.table(f"{name}_{output}").double().reshape(self.layout.outputs[0].points, -1).T
            tables.append(
                torch.stack([places.of(self.layout.outputs[0], rows, key).flatten(1).T for key in self.wanted], dim=1)
            )
        return [each.to(device, network.dtype) for each in tables]

    def _through_trunk(
        self, network: Constrained, code: Tensor, features: Tensor, chosen: Tensor
    ) -> Sequence[Mapping[Derivative, Tensor]]:
        located, lifts, envelopes = (
            [
                Jet(dict(zip(self.wanted, each.index_select(0, chosen).unbind(1), strict=True)), self.wanted)
                for each in kind
            ]
            for kind in zip(*self.tables, strict=True)
        )
        owners = [network.free.trunk_owner(output) for output in range(len(located))]
        bases = {owner: network.free.trunk(owner, located[owner]) for owner in dict.fromkeys(owners)}  # type: ignore[arg-type]
        free = network.free(code, [bases[owner] for owner in owners])
        return [
            (values.squeeze(1) * envelope.mT + features @ lift.mT).terms
            for values, lift, envelope in zip(free, lifts, envelopes, strict=True)
        ]

    def _by_differences(
        self, network: Constrained, code: Tensor, features: Tensor, chosen: Tensor
    ) -> Sequence[Mapping[Derivative, Tensor]]:
        outputs = network(
            torch.cat([code, features], dim=1), [network.trunk(k, each) for k, each in enumerate(self.located)]
        )
        return [
            {
                symbol.derivative: self.places.of(field, values[:, 0].to(self.dtype), symbol.derivative)
                .flatten(1)
                .gather(1, chosen.expand(len(code), -1))
                for symbol in self.symbols
                if symbol.kind == "output" and symbol.index == output
            }
            for output, (field, values) in enumerate(zip(self.layout.outputs, outputs, strict=True))
        ]
