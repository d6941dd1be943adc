"""Builds the training loop's parts by hand, to run them in ways that `fit` would not choose on this machine."""

import os
import signal

import torch

from branchtrunk.surrogate.trained import built, network_class
from branchtrunk.training.checkpoints import Checkpoints
from branchtrunk.training.conditioning import Conditioning
from branchtrunk.training.ensemble import Ensemble
from branchtrunk.training.informed import InformedTask, inform
from branchtrunk.training.loop import Stepper, Task
from making import BASELINES, SUPERVISED, part, physics_of

NETWORKS = [name for name in SUPERVISED if name not in BASELINES]
SAMPLED = {"batch": 16, "points": 8}
STEPS = [
    *((name, SAMPLED) for name in NETWORKS),
    *(("deeponet", SAMPLED | {"branch": branch}) for branch in ("cnn", "rnn", "set")),
    ("fno", SAMPLED | {"stencil": True, "inner": 6}),
    ("pi_deeponet", SAMPLED),
    ("pi_deeponet", SAMPLED | {"hard": False, "labelled": 20}),
    ("pino", SAMPLED),
    ("deeponet", {"pairs": 32, "labels": 4, "loss": "mse"}),
]


class Interrupted(Checkpoints):
    """Is sent SIGTERM after that many steps of this attempt."""

    def __init__(self, path, steps, key="same"):
        super().__init__(path, key, "it")
        self.left = steps

    def offer(self, *arguments):
        self.left -= 1
        if not self.left:
            os.kill(os.getpid(), signal.SIGTERM)
        super().offer(*arguments)


def task_and_networks(samples, settings, seeds, device):
    """With `physics`, the samples must be those of `heat`."""
    splits, tables = (part(samples, "train"), part(samples, "validation")), {}
    if settings.informed:
        data, lesson, tables = inform(settings, physics_of(samples, "heat"), *splits)
    else:
        data = Conditioning(settings, *splits)
    tables |= network_class(settings).prepare(settings, samples.layout, data.moved_training, data.validation)
    networks = []
    for seed in seeds:
        torch.manual_seed(seed)
        networks.append(built(settings, samples.layout, tables))
    parts = settings, data.training, data.validation, data.actions, torch.device(device), lambda *_: None
    return InformedTask(*parts, lesson) if settings.informed else Task(*parts), networks


def stepper(samples, settings, seeds, device):
    task, networks = task_and_networks(samples, settings, seeds, device)
    objective, _ = task.objectives(networks[0])
    return Stepper(settings, Ensemble(networks, task.device), objective, seeds, resident=device == "cuda")
