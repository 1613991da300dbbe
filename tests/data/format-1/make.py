"""How run.sqlite and tables.json beside this file were made. Its models are the tests' stand-ins, not language models.

Do not run it again: the store must stay as format 1 wrote it.
"""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1]))

from players import PROFILE, Anything, run  # noqa: E402

# A hosted model with faults, unreadable replies, a price and copies.
faults = ["--seed", "0", "--copy-n", "--fail-rate", "0.1", "--junk-rate", "0.1"]
with subprocess.Popen(
    [sys.executable, HERE.parents[1] / "standin.py", "serve", *faults], stdout=subprocess.PIPE
) as server:
    hosted = {
        "name": "openai/diffuse",
        "base_url": server.stdout.readline().decode().strip(),
        "price": {"input": 1, "output": 2},
    }
    run(hosted, HERE, conditions="A-1", opponents="ALLD", trials=64, game={"rounds": 2}, **PROFILE)
    server.kill()

first, second = Anything(), Anything()
second.identity = "rival"
keys = {
    "conditions": ["baseline", "A-1/3/5", "A@0.4"],
    "opponents": ["ALLD", "TFT+plea", "python/rival"],
    "trials": 3,
    "game.rounds": 2,
    "survey": {"repeats": 2, "under_personas": 1},
    "comprehension": 1,
    "variants": {"plain": {}, "noisy": {"game": {"noise": 0.2, "continuation": 0.8}, "conditions": ["A-1/5"]}},
    "audit": {"prompts": 4, "draws": 2, "messages": []},
    "contrasts": [{"condition": "A-5", "versus": "baseline"}],
    "requirements": [{"outcome": "cooperation", "condition": "A-5", "at_least": 0.01}],
}
run([first, second], HERE, **keys | {"method": "expect", "variants": {"plain": {}}})
results = run([first, second], HERE, **keys)
summary = {}
for name in results.TABLES:
    table = getattr(results, name)
    summary[name] = {"rows": len(table), **table.select_dtypes("number").sum().astype(float).round(6)}
(HERE / "tables.json").write_text(json.dumps(summary, indent=1) + "\n")
