"""Which depth and strengths move a model's agreeableness ratings without breaking it. No game is played."""

import argparse
import asyncio

import numpy as np

from demeanor.engine.forms import RatingsForm
from demeanor.models import Ask, Decoding, Message, Steer
from demeanor.models.local.model import LocalModel
from demeanor.models.settings import ModelSettings
from demeanor.personality.inventory import bfi44
from demeanor.personality.vectors import Vector, contexts

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="hf/HuggingFaceTB/SmolLM3-3B")
parser.add_argument("--depths", type=float, nargs="+", default=[0.3, 0.5, 0.7])
parser.add_argument("--strengths", type=float, nargs="+", default=[-0.8, -0.4, -0.2, 0.2, 0.4, 0.8])
options = parser.parse_args()

model = LocalModel(ModelSettings(name=options.model))
page = bfi44().page([at for at, item in enumerate(bfi44().items) if item.trait == "A"])


async def activations(texts):
    return np.array([x async for x in model.activations([(Message("user", text),) for text in texts])])


async def scores(steers):
    """From the likeliest reply to the BFI's agreeableness items. A dash is a reply that cannot be read."""
    question = (Message("user", page.prompt()),)
    asks = [Ask(question, Decoding(0, 56), (0,), RatingsForm(page), steer=steer) for steer in steers]
    ratings = {answer.ask.steer: page.read(answer.replies[0].text) async for answer in model.sample(asks)}
    return [f"{page.score(ratings[steer])['A']:5.2f}" if ratings[steer] else "    -" for steer in steers]


async def main():
    plain, high, low = [await activations(texts) for texts in (contexts(), contexts("A"), contexts("A", high=False))]
    norms, difference = np.median(np.linalg.norm(plain, axis=2), axis=0), high.mean(0) - low.mean(0)
    vector = Vector(dict(enumerate(difference)), {}).scaled(norms).layers
    layers = [round(depth * (len(norms) - 1)) for depth in options.depths]
    steers = [Steer(f"{at} {x}", {at: x * vector[at]}) for at in layers for x in options.strengths]
    unsteered, *steered = await scores([None, *steers])
    print(f"With no vector: {unsteered}\n{'strength':20}", *(f"{x:5}" for x in options.strengths))
    for depth, at, row in zip(options.depths, layers, np.reshape(steered, (len(layers), -1)), strict=True):
        print(f"depth {depth:.2f}, layer {at:2}", *row)


asyncio.run(main())
