"""Several seeds of one network, with all their weights in one flat buffer."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from math import prod

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from branchtrunk.errors import UserError
from branchtrunk.models.network import BaseNetwork
from branchtrunk.training.soap import Shape, stacks

Draw = dict[str, Tensor]
Loss = Callable[[BaseNetwork, Draw], Tensor]


class Ensemble:
    """The buffer holds stacks `(seed · matrix, row, column)`. A bias is its weight's last row."""

    def __init__(self, networks: Sequence[BaseNetwork], device: torch.device) -> None:
        self.seeds = len(networks)
        states = [{name: each.detach() for name, each in _trained(network).items()} for network in networks]
        self._shapes = {name: each.shape for name, each in states[0].items()}
        self._places, counts = _arrange(self._shapes)
        self.shapes: list[Shape] = [(self.seeds * count, *sides) for sides, count in counts.items()]
        self.weights = torch.empty(sum(map(prod, self.shapes)), dtype=networks[0].dtype, device=device)
        self.gradient = torch.zeros_like(self.weights)
        stacked, gradients = self.views(self.weights), self.views(self.gradient)
        for name, view in stacked.items():
            view.copy_(torch.stack([state[name] for state in states]))
        self._recurrent = any(isinstance(each, nn.RNNBase) for each in networks[0].modules())
        self._caller = _Caller(networks[0].to(device))
        if self.seeds == 1:
            # Calling a network directly saves the CPU what vmap costs.
            networks[0].load_state_dict({name: view[0] for name, view in stacked.items()}, strict=False, assign=True)
            self._leaves: dict[str, Tensor] = _trained(networks[0])
            self._gradients = [gradients[name][0] for name in self._leaves]
        else:
            self._leaves = {f"network.{name}": view.detach().requires_grad_() for name, view in stacked.items()}
            self._gradients = list(gradients.values())

    def views(self, flat: Tensor) -> dict[str, Tensor]:
        """Each parameter's `(seed, ...)` in a buffer that is laid out like the weights."""
        groups = {each.shape[1:]: each.unflatten(0, (self.seeds, -1)) for each in stacks(flat, self.shapes)}
        return {
            name: groups[torch.Size(sides)][:, matrices, rows].view(self.seeds, *self._shapes[name])
            for name, (sides, matrices, rows) in self._places.items()
        }

    def losses(self, loss: Loss, draws: Draw) -> Tensor:
        """`(seed,)`, for draws that are `(seed, ...)`."""
        with self._cudnn():
            if self.seeds == 1:
                return loss(self._caller.network, {key: each[0] for key, each in draws.items()})[None]
            return vmap(lambda leaves, draw: functional_call(self._caller, leaves, (loss, draw)))(self._leaves, draws)

    def scores(self, loss: Loss, draws: Draw) -> list[float]:
        """The losses as a trained network would have them: without dropout, say."""
        self._caller.eval()
        with torch.no_grad():
            losses = self.losses(loss, draws)
        self._caller.train()
        return losses.tolist()

    def backward(self, losses: Tensor) -> None:
        with self._cudnn():
            gradients = torch.autograd.grad(losses.sum(), list(self._leaves.values()), materialize_grads=True)
        torch._foreach_copy_(self._gradients, gradients)

    def copy_where(self, chosen: Tensor, target: Tensor) -> None:
        """Copy the weights of the `chosen` seeds into the buffer `target`."""
        for ours, theirs in zip(stacks(self.weights, self.shapes), stacks(target, self.shapes), strict=True):
            ours, theirs = ours.view(self.seeds, -1), theirs.view(self.seeds, -1)
            theirs.copy_(torch.where(chosen[:, None], ours, theirs))

    def _cudnn(self) -> AbstractContextManager[None]:
        """By default cuDNN rounds to TF32, which has three digits, but the model will predict with seven.

        It would also move a recurrent layer's weights out of the buffer, where no step would reach them.
        """
        if not self.weights.is_cuda:
            return nullcontext()
        return torch.backends.cudnn.flags(enabled=not self._recurrent, deterministic=True, allow_tf32=False)


def _trained(network: BaseNetwork) -> dict[str, Tensor]:
    for name, each in network.named_parameters():
        if each.dtype != network.dtype:
            raise UserError(
                f"The parameter '{name}' is {each.dtype}, but must be {network.dtype}. "
                "For complex weights, keep real pairs and use `torch.view_as_complex`."
            )
    return {name: each for name, each in network.named_parameters() if each.requires_grad}


class _Caller(nn.Module):
    """`functional_call` runs only a module's `forward`, and a loss uses more of a network than that."""

    def __init__(self, network: BaseNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, loss: Loss, draw: Draw) -> Tensor:
        return loss(self.network, draw)


Sides = tuple[int, int]


def _arrange(shapes: dict[str, torch.Size]) -> tuple[dict[str, tuple[Sides, slice, slice]], dict[Sides, int]]:
    """Each parameter's stack, matrices and rows, and the number of matrices in each stack."""
    places: dict[str, tuple[Sides, slice, slice]] = {}
    counts: dict[Sides, int] = defaultdict(int)
    for name, shape in shapes.items():
        if name in places:
            continue
        *stack, rows, columns = (1, 1, *shape)
        bias = name.removesuffix("weight") + "bias"
        biased = bias in shapes and shapes[bias].numel() == prod(stack) * columns
        sides = (rows + biased, columns)
        matrices = slice(counts[sides], counts[sides] + prod(stack))
        counts[sides] = matrices.stop
        places[name] = (sides, matrices, slice(rows))
        if biased:
            places[bias] = (sides, matrices, slice(rows, None))
    return places, counts
