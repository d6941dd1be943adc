"""SOAP (Vyas et al., arXiv 2409.11321): Adam in the eigenbasis of each matrix's gradient covariances.

It works on stacks of equally shaped matrices in one flat buffer, so that the cost in calls does not grow
with the number of layers or seeds. `step` is made of fixed in-place operations, as a CUDA graph needs.
"""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor

Shape = tuple[int, int, int]
"""`(matrix, row, column)`"""

EPSILON = 1e-8
COVARIANCE_DECAY = 0.95
# A longer side is not rotated: its cost grows with its cube.
LONGEST_SIDE = 512


def stacks(flat: Tensor, shapes: Sequence[Shape]) -> list[Tensor]:
    return [part.view(shape) for part, shape in zip(flat.split([prod(each) for each in shapes]), shapes, strict=True)]


class Soap:
    """Without `rotate`, this is Adam."""

    def __init__(
        self,
        weights: Tensor,
        gradient: Tensor,
        shapes: Sequence[Shape],
        betas: tuple[float, float],
        rotate: bool,
        decay: float = 0,
    ) -> None:
        self.weights, self.betas, self.decay = weights, betas, decay
        self.mean, self.square, self._rotated, self._update = (torch.zeros_like(weights) for _ in range(4))
        buffers = (gradient, self.mean, self.square, self._rotated, self._update)
        self._groups = [
            _Group(views, rotate) for views in zip(*(stacks(each, shapes) for each in buffers), strict=True)
        ]

    def state(self) -> dict[str, Tensor]:
        """All that a step leaves for later ones."""
        return {"mean": self.mean, "square": self.square} | {
            f"{name}_{number}_{axis}": each
            for number, group in enumerate(self._groups)
            for name in ("bases", "covariances")
            for axis, each in getattr(group, name).items()
        }

    def step_size(self, rate: Tensor, step: Tensor) -> Tensor:
        """The learning rates of the steps, counted from 1, with Adam's correction for its start from zero."""
        return rate * (1 - self.betas[1] ** step).sqrt() / (1 - self.betas[0] ** step)

    def start(self) -> None:
        """Forget all steps, and take the first bases from the present gradient."""
        self.mean.zero_()
        self.square.zero_()
        for group in self._groups:
            group.start()

    def step(self, size: Tensor) -> None:
        for group in self._groups:
            group.rotate(group.gradient, group.rotated)
        self.mean.lerp_(self._rotated, 1 - self.betas[0])
        self.square.mul_(self.betas[1]).addcmul_(self._rotated, self._rotated, value=1 - self.betas[1])
        # rsqrt is several times faster than sqrt and a division.
        torch.add(self.square, EPSILON**2, out=self._rotated).rsqrt_().mul_(self.mean)
        for group in self._groups:
            group.rotate(group.rotated, group.update, back=True)
        if self.decay:
            self._update.add_(self.weights, alpha=self.decay)
        self.weights.addcmul_(self._update, size, value=-1)

    def observe(self, steps: int = 1) -> None:
        """Add the present gradient to the covariances, in place of that many steps' gradients."""
        for group in self._groups:
            group.observe(COVARIANCE_DECAY**steps)

    def refresh(self) -> None:
        for group in self._groups:
            group.refresh()


class _Group:
    """One stack's part of each buffer, and its bases."""

    def __init__(self, views: Sequence[Tensor], rotate: bool) -> None:
        self.gradient, self.mean, self.square, self.rotated, self.update = views
        gradient = self.gradient
        sides = {axis: gradient.shape[axis] for axis in (1, 2) if rotate and 1 < gradient.shape[axis] <= LONGEST_SIDE}
        self.bases = {
            axis: torch.eye(size, dtype=gradient.dtype, device=gradient.device).repeat(len(gradient), 1, 1)
            for axis, size in sides.items()
        }
        self.covariances = {axis: torch.zeros_like(basis) for axis, basis in self.bases.items()}
        left, right = self.bases.get(1), self.bases.get(2)
        self._factors = {
            False: (None if left is None else left.mT, right),
            True: (left, None if right is None else right.mT),
        }

    def rotate(self, matrices: Tensor, out: Tensor, back: bool = False) -> Tensor:
        left, right = self._factors[back]
        if right is None:
            return out.copy_(matrices) if left is None else torch.bmm(left, matrices, out=out)
        return torch.bmm(matrices if left is None else torch.bmm(left, matrices), right, out=out)

    def observe(self, decay: float) -> None:
        for axis, covariance in self.covariances.items():
            rows = self.gradient if axis == 1 else self.gradient.mT
            covariance.baddbmm_(rows, rows.mT, beta=decay, alpha=1 - decay)

    def start(self) -> None:
        for covariance in self.covariances.values():
            covariance.zero_()
        self.observe(COVARIANCE_DECAY)
        for axis, covariance in self.covariances.items():
            # In single precision, eigh can fail on the nearly singular covariance of one gradient.
            self.bases[axis].copy_(torch.linalg.eigh(covariance.double()).eigenvectors.flip(2))

    def refresh(self) -> None:
        """One step of orthogonal iteration. The moments follow their directions."""
        mean = self.rotate(self.mean, self.update, back=True)
        for axis, basis in self.bases.items():
            power = self.covariances[axis] @ basis
            order = (power * basis).sum(dim=1).argsort(dim=1, descending=True, stable=True)
            self.square.copy_(self.square.gather(axis, order.unsqueeze(3 - axis).expand_as(self.square)))
            basis.copy_(torch.linalg.qr(power.gather(2, order[:, None].expand_as(power))).Q)
        self.rotate(mean, self.mean)
