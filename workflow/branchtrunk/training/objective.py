"""The loss of a step, on data that stays on the device.

A step never tiles: the branch runs once for each sample and the trunk once for each point.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from branchtrunk.data.symmetry import Action
from branchtrunk.models.iterative import IterativeSettings
from branchtrunk.models.network import BaseNetwork, Examples
from branchtrunk.training.ensemble import Draw


@dataclass(frozen=True)
class Moves:
    """A symmetry group's `Action` on one field, on the device."""

    source: Tensor
    sign: Tensor

    @classmethod
    def of(cls, action: Action, like: Tensor) -> "Moves":
        return cls(
            torch.from_numpy(action.source).to(like.device), torch.from_numpy(action.sign).to(like)[:, None, None]
        )


class Objective:
    """Its arguments come from `draw`. Without a key, a step takes all the samples, or all the points."""

    def __init__(
        self,
        settings: IterativeSettings,
        network: BaseNetwork,
        examples: Examples,
        actions: list[Action] | None,
        device: torch.device,
    ) -> None:
        """`actions` has one for each input and then for each output."""
        self.settings, self.count = settings, len(examples)
        inputs = [each.to(network.dtype) for each in examples.inputs]
        self.outputs = [each.to(device, network.dtype) for each in examples.outputs]
        self.weights = [each.to(device, network.dtype) for each in examples.weights]
        self.located = [network.locate(k, each.to(network.dtype)).to(device) for k, each in enumerate(examples.points)]
        self.gappy = [bool(each.isnan().any()) for each in examples.outputs]
        self.labelled = [np.flatnonzero(~each.isnan().numpy()) if settings.pairs else None for each in examples.outputs]
        self.moves = [Moves.of(each, self.outputs[0]) for each in actions or []]
        self.inputs = [each.to(device) for each in inputs] if actions else []
        self.code = None if actions else network.encode(inputs).to(device)

    def draw(self, random: np.random.Generator, steps: int) -> dict[str, np.ndarray]:
        """The random choices of that many steps, each `(step, choice)`."""
        settings, draws = self.settings, {}
        batch = self.count if settings.pairs else min(settings.batch, self.count)
        if batch < self.count:
            draws["samples"] = _dealt(random, self.count, steps, batch)
        if self.moves:
            draws["elements"] = random.integers(len(self.moves[0].sign), size=(steps, batch))
        for output, (values, labelled) in enumerate(zip(self.outputs, self.labelled, strict=True)):
            if labelled is not None:
                draws[f"pairs_{output}"] = random.choice(labelled, (steps, settings.pairs or 0))
            elif settings.points < values.shape[2]:
                draws[f"points_{output}"] = _dealt(random, values.shape[2], steps, settings.points)
        return draws

    def __call__(self, network: BaseNetwork, draw: Draw) -> Tensor:
        samples, elements = draw.get("samples"), draw.get("elements")
        if self.code is None:
            inputs = [
                _pick(each, samples, None, elements, moves)
                for each, moves in zip(self.inputs, self.moves, strict=False)
            ]
            code = network.encode(inputs)
        else:
            code = _rows(self.code, samples)
        points = [draw.get(f"points_{output}") for output in range(len(self.outputs))]
        bases = [network.trunk(k, _locations(each, samples, points[k])) for k, each in enumerate(self.located)]
        losses = []
        for output, prediction in enumerate(network(code, bases)):
            moves = self.moves[len(self.inputs) + output] if self.moves else None
            truth = _pick(self.outputs[output], samples, points[output], elements, moves)
            losses.append(self._loss(output, prediction - truth, truth, draw))
        return losses[0] if len(losses) == 1 else torch.stack(losses).mean()

    def _loss(self, output: int, error: Tensor, truth: Tensor, draw: Draw) -> Tensor:
        if (pairs := draw.get(f"pairs_{output}")) is not None:
            return error.flatten().index_select(0, pairs).square().mean()
        if self.gappy[output]:
            error = torch.where(truth.isnan(), 0, error)
        if self.settings.loss == "mse":
            return error.square().mean()
        unseen = self.outputs[output].shape[2] / error.shape[2]
        weights = _rows(self.weights[output], draw.get("samples"))
        return (torch.linalg.vector_norm(error, dim=2) * weights).sum() * (unseen**0.5 / weights.numel())


def _dealt(random: np.random.Generator, count: int, steps: int, size: int) -> np.ndarray:
    """Every index comes once before any comes again, which makes gradients steadier than free draws do."""
    if count >= steps * size:
        return random.choice(count, (steps, size), replace=False)
    decks = np.tile(np.arange(count), (-(-steps * size // count), 1))
    return random.permuted(decks, axis=1).ravel()[: steps * size].reshape(steps, size)


def _rows(values: Tensor, chosen: Tensor | None) -> Tensor:
    return values if chosen is None else values.index_select(0, chosen)


def _locations(located: Tensor, samples: Tensor | None, points: Tensor | None) -> Tensor:
    return (
        _rows(located, points)
        if located.ndim == 2
        else _rows(_rows(located, samples).transpose(0, 1), points).transpose(0, 1)
    )


def _pick(
    values: Tensor,
    samples: Tensor | None,
    points: Tensor | None,
    elements: Tensor | None = None,
    moves: Moves | None = None,
) -> Tensor:
    """Part of `(sample, component, point)`, each sample moved by its element of the symmetry group."""
    if moves is not None:
        points = _rows(moves.source if points is None else moves.source.index_select(1, points), elements)
    if points is None:
        return _rows(values, samples)
    if samples is not None and values.shape[2] > 4 * points.shape[-1]:
        # Copying whole rows first would cost more than the rest of the step.
        starts = (
            samples[:, None] * values.shape[1] + torch.arange(values.shape[1], device=values.device)
        ) * values.shape[2]
        places = starts[:, :, None] + points.unsqueeze(-2)
        picked = values.flatten().index_select(0, places.flatten()).view_as(places)
    else:
        rows = _rows(values, samples)
        picked = rows.gather(2, points.unsqueeze(-2).expand(*rows.shape[:2], -1))
    return picked if moves is None else picked * _rows(moves.sign, elements)
