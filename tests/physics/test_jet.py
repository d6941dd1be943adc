import pytest
import torch
from torch.nn import functional

from branchtrunk.errors import UserError
from branchtrunk.physics.jet import Jet, closure
from making import fitted, generated

WANTED = closure([(0, 0), (0, 1), (1, 1)])


def seeded(points):
    return Jet({(): points} | {(axis,): torch.eye(2).double()[axis].expand_as(points) for axis in (0, 1)}, WANTED)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        *((name, {}) for name in ("deeponet", "gated", "stacked", "modified", "deepmm")),
        ("deeponet", {"activation": "gelu", "bounded_trunk": True}),
        ("stacked", {"activation": "tanh", "form": "coefficients"}),
    ],
)
def test_the_derivatives_are_those_of_autograd(model, settings):
    network = fitted(generated("heat", points=12, times=8), model, steps=10, **settings)[0][0].network.double()
    generator = torch.Generator().manual_seed(0)
    code, points = (torch.rand(*shape, generator=generator).double() for shape in ((3, network.features), (7, 2)))

    def predict(at):
        return network(code, [network.trunk(0, network.locate(0, at))])[0]

    found, plain = predict(seeded(points)).terms, points.clone().requires_grad_()
    for key in WANTED:
        for sample in range(3):
            expected = predict(plain)[sample, 0]
            for axis in key:
                expected = torch.autograd.grad(expected.sum(), plain, create_graph=True)[0][:, axis]
            torch.testing.assert_close(found[key][sample, 0], expected, rtol=1e-10, atol=1e-11)


WEIGHT = torch.linspace(-1, 1, 6).double().view(3, 2)


def in_place(points):
    h = points * 1
    h.mul_(3)
    return h.sin()


@pytest.mark.parametrize(
    "layer",
    [
        torch.nn.GELU(),
        lambda x: functional.linear(x, WEIGHT).tanh(),
        lambda x: functional.linear(x, WEIGHT, bias=WEIGHT[:, 0]).tanh(),
        in_place,
    ],
)
def test_so_are_those_of_the_layers_that_a_user_writes(layer):
    points = torch.linspace(-1, 1, 8).double().view(4, 2).requires_grad_()
    found, expected = layer(seeded(points.detach())).terms, layer(points)[:, 0]
    for key in ((), (0,), (0, 0)):
        torch.testing.assert_close(found[key][:, 0], expected)
        expected = torch.autograd.grad(expected.sum(), points, create_graph=True)[0][:, 0]


@pytest.mark.parametrize(
    ("layer", "name"),
    [
        (lambda x: torch.softmax(x, 1), "softmax"),
        (torch.nn.GELU("tanh"), "gelu"),
        (lambda x: x**2, "pow"),
        (lambda x: x / (1 + x), "div"),
        (abs, "abs"),
    ],
)
def test_what_cannot_be_differentiated_is_named(layer, name):
    with pytest.raises(UserError, match=f"applies `{name}`"):
        layer(seeded(torch.rand(4, 2).double()))
