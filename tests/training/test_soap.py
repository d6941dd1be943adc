import pytest
import torch
from pytorch_optimizer import SOAP

from branchtrunk.training.soap import COVARIANCE_DECAY, Soap

RATE, BETAS, REFRESH = 1e-2, (0.9, 0.95), 5


def gradients(steps, shape):
    random = torch.Generator().manual_seed(0)
    # Well-separated eigenvalues, so that the bases do not hinge on rounding.
    return torch.randn(steps + 1, *shape, generator=random) * torch.logspace(0, -1, shape[-1])


def ours(sequence, rotate):
    weights, gradient = torch.zeros(sequence[0].numel()), sequence[0].flatten().clone()
    optimiser = Soap(weights, gradient, [sequence.shape[1:]], BETAS, rotate)
    optimiser.start()
    for step, each in enumerate(sequence[1:], start=1):
        gradient.copy_(each.flatten())
        optimiser.step(optimiser.step_size(torch.tensor(RATE), torch.tensor(step)))
        optimiser.observe()
        if step % REFRESH == 0:
            optimiser.refresh()
    return weights.view_as(sequence[0])


def theirs(sequence, make):
    weights = torch.zeros_like(sequence[0], requires_grad=True)
    optimiser = make([weights])
    for each in sequence:
        weights.grad = each.clone()
        optimiser.step()
    return weights.detach()


@pytest.mark.parametrize("shape", [(3, 6, 6), (2, 7, 6)])
def test_each_matrix_of_a_stack_moves_as_under_the_reference_library(shape):
    sequence = gradients(23, shape)
    options = {"shampoo_beta": COVARIANCE_DECAY, "weight_decay": 0, "precondition_frequency": REFRESH}
    for index, found in enumerate(ours(sequence, rotate=True)):
        expected = theirs(sequence[:, index], lambda weights: SOAP(weights, RATE, BETAS, **options))
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_without_rotation_it_is_adam():
    sequence = gradients(30, (2, 5, 3))
    expected = theirs(sequence[1:], lambda weights: torch.optim.Adam(weights, RATE, BETAS))
    torch.testing.assert_close(ours(sequence, rotate=False), expected)
