"""How much narrower `expect` makes the intervals than sampling does, for as many distinct prompts."""

from tempfile import TemporaryDirectory

import harness  # noqa: F401
import standin
from players import PROFILE, player, run


def play(name, **keys):
    with TemporaryDirectory() as folder:
        model = player(name)
        cells = run(model, folder, opponents=["ALLC", "ALLD", "TFT", "GRIM"], **PROFILE, **keys).cells
        return len(model.prompts), (cells["cooperation_high"] - cells["cooperation_low"]).median()


for name in standin.PLAYERS:
    prompts, width = play(name, method="expect")
    trials = 100
    while (sampled := play(name, trials=trials))[0] < prompts and trials < 20_000:
        trials = min(20_000, round(trials * max(1.1, (prompts / sampled[0]) ** 1.5)))
    print(
        f"{name}: median width {100 * width:.3f} points from {prompts:,} prompts; sampling {trials:,} trials gives "
        f"{100 * sampled[1]:.3f} from {sampled[0]:,} ({sampled[1] / width:.1f}x wider)",
        flush=True,
    )
