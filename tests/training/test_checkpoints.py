import pytest
import torch

from branchtrunk.errors import Stopped
from branchtrunk.training import checkpoints
from branchtrunk.training.checkpoints import Checkpoints
from branchtrunk.training.fit import Means, fit
from making import generated, part, physics_of, small
from stepping import Interrupted


def train(saved, model="pod", **settings):
    samples = generated("heat", points=12, times=8)
    splits, physics = (part(samples, "train"), part(samples, "validation")), physics_of(samples, "heat")
    fits = fit(small(model, batch=8, **settings), *splits, [0, 1], "cpu", physics=physics, means=Means(saved))
    return [(each.network.state_dict(), history) for each, history in fits]


def assert_same(found, expected):
    for (ours, history), (theirs, course) in zip(found, expected, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
        assert history == course


@pytest.mark.parametrize(
    ("model", "settings", "steps"),
    [
        ("pod", {"steps": "auto", "effort": 0.05}, 150),
        ("deeponet", {"steps": 130}, 50),
        ("pi_deeponet", {"steps": 60}, 37),
        ("gno", {"steps": 30}, 23),
    ],
)
def test_a_run_that_is_stopped_again_and_again_ends_with_the_same_bits(tmp_path, model, settings, steps):
    for stops in range(20):
        try:
            found = train(Interrupted(tmp_path / "saved", steps), model, **settings)
            break
        except Stopped:
            assert stops < 19
    assert stops >= 2
    assert_same(found, train(Checkpoints(), model, **settings))


@pytest.mark.parametrize(
    ("spoil", "key", "message"),
    [
        (lambda content: content[:200], "same", "is damaged"),
        (lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:], "same", "is damaged"),
        (lambda content: content, "other", "is of other settings, code, data"),
    ],
)
def test_a_checkpoint_that_is_damaged_or_of_other_work_is_not_used(tmp_path, capsys, spoil, key, message):
    with pytest.raises(Stopped, match="saved step 20"):
        train(Interrupted(path := tmp_path / "saved", 20), steps=30, learning_rate=1e-4)
    path.write_bytes(spoil(path.read_bytes()))
    assert_same(train(Checkpoints(path, key), steps=30), train(Checkpoints(), steps=30))
    assert message in capsys.readouterr().err


def test_saves_come_every_few_seconds_unless_they_are_slow(tmp_path, monkeypatch):
    def times_saved(seconds_to_save):
        now, saves = [0.0], []

        def save(tensors):
            saves.append(now[0])
            now[0] += seconds_to_save
            return b""

        monkeypatch.setattr(checkpoints.time, "monotonic", lambda: now[0])
        monkeypatch.setattr(checkpoints, "save", save)
        saved = Checkpoints(tmp_path / str(seconds_to_save))
        for step in range(60):
            now[0] += 1
            saved.offer(step, {}, [])
        return saves

    assert times_saved(0) == list(range(5, 61, 5))
    assert times_saved(1) == [5, 56]
