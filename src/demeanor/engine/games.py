"""One model's games: who takes each seat, against scripts, other agents and the audit's adversaries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from demeanor.engine.audit import Adversaries
from demeanor.engine.minds import Mind, View
from demeanor.engine.progress import Meter
from demeanor.engine.rounds import Choice, Table
from demeanor.games.strategies import Strategy
from demeanor.store.records import Match, Slot
from demeanor.study.grid import Grid


async def play_games(
    grid: Grid,
    model: str,
    minds: Mapping[str, Mind],
    adversaries: Adversaries,
    meter: Meter,
    begun: Sequence[Match] = (),
) -> list[Match]:
    """`minds` has this model's and its rivals', by title. Games that are `begun` are played on."""
    study, opponents, rules = grid.study, grid.opponents, {name: v.game for name, v in grid.variants.items()}
    roles = {name: opponent.condition.name for name, opponent in opponents.items() if opponent.condition}
    rounds = max(game.rounds for game in rules.values())

    def stream(game: Match) -> str:
        """A paired trial is one agent meeting every opponent, so all its games draw from one stream."""
        return "play" if study.paired else f"play/{game.opponent}"

    def slots(games: Sequence[Match], seat: int) -> list[Slot]:
        return [Slot(stream(game), game.trial or 0, len(game.moves) + 1, seat) for game in games]

    @cache
    def strategy(variant: str, condition: str, opponent: str) -> Strategy:
        script = opponents[opponent].script
        return script(rules[variant]) if script else adversaries[variant, condition, opponent]

    async def first_seat(games: Sequence[Match]) -> list[Choice]:
        number = len(games[0].moves) + 1
        meter.stage(f"round {number} of {rounds}", rounds - number)
        says = {(v, name): x.message(rules[v], number) for v in rules for name, x in opponents.items()}
        views = [View(g.variant, g.condition, g.moves, g.opponent_moves, says[g.variant, g.opponent]) for g in games]
        return await minds[model](views, slots(games, 0), study.trials)

    async def second_seat(games: Sequence[Match]) -> list[Choice]:
        choices: dict[int, Choice] = {}
        rivals: dict[str, dict[int, Match]] = defaultdict(dict)
        for index, game in enumerate(games):
            if (opponent := opponents[game.opponent]).kind == "agent":
                rivals[opponent.model or model][index] = game
            else:
                choices[index] = Choice(
                    strategy(game.variant, game.condition, game.opponent)(game.opponent_moves, game.moves)
                )
        for rival, own in rivals.items():
            views = [
                View(g.variant, roles.get(g.opponent, g.condition), g.opponent_moves, g.moves) for g in own.values()
            ]
            choices |= zip(own, await minds[rival](views, slots(list(own.values()), 1), study.trials), strict=True)
        return [choices[index] for index in range(len(games))]

    table = Table(first_seat, second_seat, rules, study.seed, stream)
    cells = [
        Match(variant.name, condition.name, opponent, None, 1)
        for variant in grid.variants.values()
        for condition in variant.conditions
        for opponent in opponents
    ]
    if study.method == "expect":
        return await table.expect(begun or cells, study.trials)
    return await (table.play(begun) if begun else table.sample(cells, study.trials))
