"""The contests against DeepXDE and neuraloperator: the data, the peer's recipes, and our models."""

from dataclasses import dataclass

SECONDS = 120


@dataclass(frozen=True)
class Contest:
    data: dict[str, object]
    script: str
    """In `peers`."""
    recipes: tuple[str, ...]
    """The peer's: the best of those tried in shorter runs."""
    models: tuple[str, ...]
    """The first also has the long run."""
    fewest_steps: int = 0
    """Runs shorter than this are known to fall short."""

    @property
    def peer(self) -> str:
        return "DeepXDE" if self.script.startswith("deepxde") else "neuraloperator"


# Inputs of size 1, the usual choice, do clearly worse, and so does the Cartesian-product DeepONet.
PODS = tuple(f"--network pod --depth 3 --input-size 0.1 --mode-size {size}" for size in (3, 10))
PODS_DEEP = tuple(f"--network pod --depth 4 --input-size 0.2 --mode-size {size}" for size in (1, 5))
PODS_IN_TIME = (
    "--network pod --depth 3 --input-size 0.1 --mode-size 100 --batch 32",
    "--network pod --depth 3 --input-size 0.2 --mode-size 200 --batch 16 --modes 16",
)
CONVOLUTIONS = tuple(
    "--network pod --depth 3 --input-size 0.5 --modes 64 --batch 32 --rate 3e-3 "
    f"--channels {channels} --mode-size {size}"
    for channels, size in ((8, 10), (16, 30))
)
SHIFTS = tuple(
    f"--hard --width {width} --batch {batch} --points 400 --rate 3e-3 --decay 1e-3 --input-size 0.1"
    for width, batch in ((64, 64), (48, 32))
)
FNOS_1D = ("--modes 32 --width 32 --batch 16 --rate 5e-3", "--modes 24 --width 32 --batch 8 --rate 1e-2")
FNOS_2D = tuple(f"--modes 16 --width 16 --batch {batch} --rate 1e-2 --padding 0.111" for batch in (4, 8))
GINOS_GRID = ("--modes 12 --width 16 --batch 8 --rate 2e-2 --latent 28 --radii 1.1 1.1",)
GINOS_CLOUD = ("--modes 12 --width 24 --batch 2 --rate 1e-2 --latent 24 --radii 2 1.3",)
DEEPONETS = ("pod", "deeponet")
CONTESTS = {
    **{name: Contest({"problem": name}, "deepxde_labels", PODS, DEEPONETS) for name in ("antiderivative", "poisson")},
    "burgers": Contest({"problem": "burgers"}, "deepxde_labels", PODS_DEEP, DEEPONETS),
    "diffusion_reaction": Contest({"problem": "diffusion_reaction"}, "deepxde_labels", PODS_IN_TIME, DEEPONETS),
    "darcy": Contest({"problem": "darcy"}, "deepxde_labels", CONVOLUTIONS, ("fno", "pod")),
    "physics": Contest({"problem": "diffusion_reaction"}, "deepxde_physics", SHIFTS, ("pi_deeponet",)),
    "fno_burgers": Contest({"problem": "burgers"}, "neuralop_fno", FNOS_1D, ("fno",), 400),
    "fno_darcy_36": Contest({"problem": "darcy", "points": 36}, "neuralop_fno", FNOS_2D, ("fno",), 300),
    "gno_darcy": Contest({"problem": "darcy"}, "neuralop_gino", GINOS_GRID, ("gno",), 200),
    "gno_aquifer": Contest({"problem": "aquifer"}, "neuralop_gino", GINOS_CLOUD, ("gno",)),
}
