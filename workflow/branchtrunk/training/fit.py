"""From samples to trained models."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
import torch
import xarray as xr

from branchtrunk.data.samples import Samples
from branchtrunk.models.network import BaseNetwork
from branchtrunk.models.settings import ModelSettings
from branchtrunk.surrogate.trained import Trained, network_class
from branchtrunk.training.conditioning import Conditioning
from branchtrunk.training.history import History

if TYPE_CHECKING:
    from branchtrunk.models.iterative import IterativeSettings

Report = Callable[[float, float], None]
"""Told the share of the work that is done, and the best validation score."""


def fit(
    settings: ModelSettings,
    training: Samples,
    validation: Samples,
    seeds: Sequence[int] = (0,),
    device: str = "auto",
    report: Report = lambda done, score: None,
) -> list[tuple[Trained, History]]:
    """One model for each seed. A closed-form fit has no use for seeds, and gives one model."""
    layout, kind = training.layout, network_class(settings)
    if settings.labelled_points:
        training = _labelled(training, settings.labelled_points)
    data = Conditioning(settings, training, validation)
    tables = kind.prepare(settings, layout, data.moved_training(), data.validation)
    networks = []
    for seed in seeds if settings.iterative else seeds[:1]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            networks.append(kind(settings, layout, tables))
    histories = [History(seeds[0])]
    if settings.iterative:
        histories = _train(cast("IterativeSettings", settings), data, networks, seeds, device, report)
    return [
        (Trained(settings, layout, data.geometry, data.scales, data.frames, network), history)
        for network, history in zip(networks, histories, strict=True)
    ]


def _train(
    settings: "IterativeSettings",
    data: Conditioning,
    networks: list[BaseNetwork],
    seeds: Sequence[int],
    device_name: str,
    report: Report,
) -> list[History]:
    # Imported here, so that an edit to the loop does not make the closed-form fits stale.
    from branchtrunk.training.device import choose_device
    from branchtrunk.training.loop import Task, train

    device = choose_device(device_name)
    # Batching gains a CPU nothing. Apart, a seed's result does not depend on which others are trained.
    size = len(seeds) if device.type == "cuda" else 1
    histories: list[History] = []

    def tell(step: int, score: float) -> None:
        report((len(histories) + size * step / settings.steps) / len(seeds), score)

    task = Task(settings, data.training, data.validation, data.field_actions(), device, tell)
    for first in range(0, len(seeds), size):
        histories += train(task, networks[first : first + size], seeds[first : first + size])
    return histories


def _labelled(samples: Samples, labels: int) -> Samples:
    """With all but that many random points of each sample hidden, from the scaling and the modes too."""
    random, dataset = np.random.default_rng(0), samples.dataset
    for field in samples.layout.outputs:
        ranks = random.permuted(np.tile(np.arange(field.points), (len(samples), 1)), axis=1)
        sizes = {samples.layout.sample_dim: len(samples)} | field.point_sizes
        shown = xr.Variable([*sizes], (ranks < labels).reshape([*sizes.values()]))
        dataset = dataset.assign({field.name: dataset.variables[field.name].where(shown)})
    return Samples(samples.layout, dataset)
