"""What a run says while it works."""


class Progress:
    """Says nothing. Front ends override what they want to show."""

    def say(self, message: str) -> None:
        pass

    def work(self, model: str, stage: str, done: float, total: float) -> None:
        """Work is in units of about one request, and the total is a forecast."""


class Meter:
    """Forecasts one model's work. Histories branch, so each round is taken to grow as much as the last one did."""

    def __init__(self, progress: Progress, model: str) -> None:
        self._progress, self._model = progress, model
        self._stage = ""
        self._done = self._total = self._later = 0.0
        self._rounds_left = 0
        self._last_round: float | None = None
        self._fresh = True

    def say(self, message: str) -> None:
        self._progress.say(f"{self._model}: {message}")

    def stage(self, name: str, rounds_left: int = 0) -> None:
        self._stage, self._rounds_left, self._fresh = name, rounds_left, True

    def expect(self, work: float) -> None:
        if self._fresh:
            growth = max(0.0, work - self._last_round) if self._last_round is not None else 0.0
            self._later = sum(work + growth * step for step in range(1, self._rounds_left + 1))
            self._last_round, self._fresh = work if self._rounds_left else None, False
        self._total = self._done + work + self._later
        self.advance(0)

    def advance(self, work: float) -> None:
        self._done += work
        self._progress.work(self._model, self._stage, self._done, self._total)
