import pytest
import torch

from branchtrunk.models.decomposition import fill_gaps, principal_axes


def low_rank(rows, columns):
    random = torch.Generator().manual_seed(0)
    left, right = (torch.randn(size, 3, generator=random, dtype=torch.float64) for size in (rows, columns))
    return left @ right.T


@pytest.mark.parametrize("shape", [(20, 30), (100, 10), (200, 300)])
def test_principal_axes_span_the_data_with_no_more_than_its_rank(shape):
    rows = low_rank(*shape)
    axes, rms = principal_axes(rows, 8, 1e-10)
    assert axes.shape == (shape[1], 3)
    torch.testing.assert_close(rows @ axes @ axes.T, rows)
    torch.testing.assert_close((rows @ axes).square().mean(dim=0).sqrt(), rms)


def test_principal_axes_leave_the_callers_random_numbers_alone_on_every_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda _: pytest.fail("the GPUs were seeded"))
    before = torch.get_rng_state()
    principal_axes(low_rank(200, 300), 8, 1e-10)
    assert torch.equal(torch.get_rng_state(), before)


def test_gaps_are_filled_from_what_other_samples_show():
    rows = low_rank(80, 60)
    hidden = torch.rand(rows.shape, generator=torch.Generator().manual_seed(1)) < 0.4
    filled = fill_gaps(rows.masked_fill(hidden, torch.nan)[:, None], rows[:, :1])[:, 0]
    assert (filled - rows).norm() < 0.01 * rows.norm()
