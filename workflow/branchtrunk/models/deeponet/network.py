"""DeepONet (Lu et al.): `G(a)(y) = Σₖ bₖ(a) τₖ(y) + b₀`, with a branch network `b` and a trunk network `τ`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from branchtrunk.data.layout import Layout
from branchtrunk.models.conditioned import TrunkNetwork
from branchtrunk.models.deeponet.settings import Settings
from branchtrunk.models.layers import MLP
from branchtrunk.models.network import Tables, expand


class Network(TrunkNetwork):
    has_basis = True

    def __init__(self, settings: Settings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        bases = self.basis_sizes(settings)
        self.shares = [field.components * basis for field, basis in zip(layout.outputs, bases, strict=True)]
        width, outputs, activation = settings.width, sum(self.shares), settings.activation
        self.branch = self.make_branch(
            lambda features: MLP(
                (features, width, outputs), settings.depth, activation, settings.skip, entry_weight=self.entry_weight
            )
        )
        self.trunks = self.make_trunks(
            lambda output: MLP((self.point_features(output), width, bases[output]), settings.trunk_depth, activation)
        )
        self.biases = nn.ParameterList(torch.zeros(field.components, 1) for field in layout.outputs)
        self.bounded = settings.bounded_trunk

    def trunk(self, output: int, located: Tensor) -> Tensor:
        tau = self.trunks[str(self.trunk_owner(output))](located)
        return tau.tanh() if self.bounded else tau

    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        coefficients = self.branch(self.read(code)).split(self.shares, dim=1)
        return [expand(b, tau).add_(b0) for b, tau, b0 in zip(coefficients, bases, self.biases, strict=True)]
