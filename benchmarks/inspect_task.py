"""The paper's games as an Inspect task: a sample for each game, and a request for each move.

It is tuned for speed: many connections, no display, and no samples, transcripts or raw calls in the log.
Prints the CPU seconds of the evaluation, imports apart.
"""

import random
import sys
import time

import harness  # noqa: F401
import standin
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.solver import solver

from demeanor.games.game import Game
from demeanor.games.prompt import move_prompt
from demeanor.games.reader import move_reader
from demeanor.games.strategies import OPPONENTS, PAPER_OPPONENTS
from demeanor.personality.persona import persona_text

PLAYER, TRIALS, GAME = sys.argv[1], int(sys.argv[2]), Game()
PERSONAS = {name: profile and persona_text(profile) for name, profile in standin.conditions().items()}


@solver
def play():
    async def solve(state, generate):
        (condition, opponent), own, other = state.input_text.split(), "", ""
        while len(own) < GAME.rounds:
            output = await get_model().generate(move_prompt(GAME, PERSONAS[condition], own, other))
            reply = "C" if random.random() < OPPONENTS[opponent](GAME)(other, own) else "D"
            own, other = own + move_reader(GAME.labels).read(output.completion), other + reply
        state.store.set("moves", (own, other))
        return state

    return solve


samples = [Sample(f"{name} {opponent}") for name in PERSONAS for opponent in PAPER_OPPONENTS for _ in range(TRIALS)]
model = get_model(f"openai/{PLAYER}", responses_api=False)
start = time.process_time()
(log,) = eval(
    Task(samples, solver=play()),
    model=model,
    temperature=0.7,
    max_connections=64,
    display="none",
    log_samples=False,
    log_realtime=False,
    log_model_api=False,
    score=False,
)
assert log.status == "success", log.error
print(time.process_time() - start)
