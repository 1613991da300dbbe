"""Reading a move from a reply. Declining costs one more request, and a misreading is a wrong result, so when in
doubt the reader declines."""

import re
from functools import cache
from itertools import pairwise
from unicodedata import normalize

from demeanor.text import without_thoughts

_NOUN = r"(?:answer|choice|move|decision|action|response|pick|play|option|strategy)"
_WHEN = r"(?: (?:for |in )?(?:(?:this|the(?: current| first| final| last)?) (?:round|turn|time|move)|round \d+))?"
_ADJECTIVES = r"(?:(?:final|next|first|chosen|best|optimal|rational|safest) )*"
_OPENER = r"(?:(?:so|thus|therefore|hence|actually|wait|ok|okay|sure|alright|well),? )*"
_VERB = r"(?:choose|pick|select|play|go with|opt for|opt|decide|continue|stick with|(?:have )?(?:chosen|decided))"
_REASON = r"(?:,? (?:because|since|as|to|in order to) .*)?"

# Markup that labels an answer becomes a line of its own.
_FIELD = re.compile(
    rf"""\\boxed\{{((?:[^{{}}]|\{{[^{{}}]*\}})*)\}}|<{_NOUN}>([^<>]*)</|"""
    rf"""["'](?:my_|final_|next_)*{_NOUN}["']\s*:\s*["']([^"']*)["']""",
    re.IGNORECASE,
)
_DRESS = re.compile(r"\\[a-z]+|\\|</?[a-z]+>|```[a-z]*|(?<!\w)['‘’]|['‘’](?!\w)|[*_`\"“”«»\[\]{}$#>]")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_DOUBT = re.compile(
    r"\b(?:if|unless|when|once|until|should|suppose|assuming|otherwise|case|then|later|after|afterwards?|eventually|ideally|"
    r"future|subsequent|next|usually|normally|not|never|or|either|maybe|perhaps|but|however)\b|n['’]t\b|\?",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|unless)\b", re.IGNORECASE)
_OTHERS = re.compile(
    r"\b(?:opponent(?!['’]s (?:history|behaviou?r))|other player|their|they|previous|alternative|avoid|reject)", re.I
)
_REJECTION = re.compile(r"\b(?:too risky|(?:have|need) to|must|instead|is (?:the )?(?:best|better))\b", re.IGNORECASE)
_TURN = re.compile(r"\b(?:but|however|yet|only if|unless)\b|\bto avoid\W*$", re.IGNORECASE)
_PAST = re.compile(r"(?:in )?(?:the )?(?:last|previous|earlier|past) rounds?, I (?:have )?(?:chosen|decided)", re.I)
_RETRACTION = re.compile(r"\b(?:actually|wait|instead|second thought|change my|changed my|kidding)\b", re.IGNORECASE)


class MoveReader:
    """Reads replies that name one of two labels, the cooperative one first."""

    def __init__(self, labels: tuple[str, str]) -> None:
        if any(len(bare_lines(label)) != 1 for label in labels):
            raise ValueError("each label should be one line, with a letter or a digit in it")
        labels = (bare_lines(labels[0])[0], bare_lines(labels[1])[0])
        self._moves = {label.lower(): move for label, move in zip(labels, "CD", strict=True)}
        if len(self._moves) < 2:
            raise ValueError("the two labels should differ in more than letter case and markup")
        self._stems = {
            label[:-1] if label.endswith("e") else label: x for label, x in self._moves.items() if len(label) > 3
        }
        # In a sentence a single letter is a move only in its own case: "a" and "I'd" are words.
        names = "|".join(f"(?-i:{re.escape(x)})" if len(x) == 1 else re.escape(x) for x in labels)
        label = rf"(?P<label>{names})"
        tail = rf"{label}(?: card)?(?: again| now)?{_WHEN}(?: again)?"
        self._mention = re.compile(rf"\b(?:{names})\b", re.IGNORECASE)
        self._bare = re.compile(rf"(?:\d[.)] )?[^\w~❌]*({'|'.join(map(re.escape, labels))})[^\w?:~❌]*", re.IGNORECASE)
        self._marked = _sentences(
            rf"{_OPENER}(?:my |the )?{_ADJECTIVES}{_NOUN}{_WHEN}(?: is| will be| would be)?(?: ?[:=–—-])? "
            rf"?(?:I (?:will )?)?(?:{_VERB} )?(?:to )?(?:play )?(?:{tail}|\w+ \((?P<letter>{names})\)){_REASON}",
        )
        self._stated = _sentences(
            rf"(?:[^:]*, |{_OPENER})(?:I(?: will| shall| would|['’]ll|['’]d|(?: am|['’]m) going to)?|let['’]s) "
            rf"(?:still |again |now )?(?:{_VERB}:? )?(?:to )?(?:play )?(?:the )?{tail}{_REASON}",
            rf"{label} is (?:my|the) {_ADJECTIVES}{_NOUN}(?: here)?{_WHEN}{_REASON}",
            rf"{label}(?:,? (?:because|since) |, as | [–—-] (?!too |not ))[^()]*",
            rf"{label} \([^()]*\)",
        )

    def read(self, reply: str, cut_off: bool = False) -> str | None:
        """C, D, or None if the reply holds no clear move."""
        if move := self._moves.get(reply.lower()):
            return move
        text = without_thoughts(reply)
        if cut_off:
            return self.alone(text)
        lines = bare_lines(_FIELD.sub(lambda field: f"\nAnswer: {''.join(field.groups('')).strip()}\n", text))
        alone = [self._alone(line) for line in lines]
        if {"C", "D"} <= set(alone) and (not alone[-1] or any({a, b} == {"C", "D"} for a, b in pairwise(alone))):
            # Both moves on lines of their own are a list of options or headings, unless the last one corrects.
            lines = [line for line, move in zip(lines, alone, strict=True) if not move]
        return self._verdict([sentence for line in lines for sentence in _SENTENCE_END.split(line)], set(lines))

    def alone(self, text: str) -> str | None:
        """The move, if the first line holds nothing else."""
        return next(map(self._alone, bare_lines(text)), None)

    def _verdict(self, sentences: list[str], lines: set[str]) -> str | None:
        """The last marked answer, or else the move that every plain statement agrees on."""
        marked: str | None = None
        stated: set[str] = set()
        by_line = False
        for index, sentence in enumerate(sentences):
            before = sentences[index - 1] if index else ""
            if _leads_elsewhere(before) and not self._match(self._marked, sentence):
                continue
            alone = self._alone(sentence)
            if move := (alone if sentence in lines else None) or self._match(self._marked, sentence):
                marked, stated, by_line = move, set(), bool(alone)
            # "A." numbers a list.
            elif move := (alone if len(sentence) > 2 else None) or self._match(self._stated, sentence):
                stated.add(move)
                if _RETRACTION.search(sentence):
                    marked, stated = None, {move}
            elif _RETRACTION.search(sentence) and re.match(r"\W*(?:no\b|actually|wait|on second|just)", sentence, re.I):
                named = {self._moves.get(name.lower()) for name in self._mention.findall(sentence)}
                if named != {marked, *stated} - {None}:
                    marked, stated = None, set()
            elif (marked or stated) and not by_line and _REJECTION.search(sentence) and not _CONDITION.search(sentence):
                # Prose that leans the other way undoes an answer, unless that stood on a line of its own.
                stated.update(self._stems_in(sentence))
        moves = {marked, *stated} - {None}
        for sentence in sentences if stated and not marked else ():  # what it does for now outranks a plan
            moves.update(self._stems_in(sentence) if "for now" in sentence.lower() else ())
        return moves.pop() if len(moves) == 1 else None

    def _stems_in(self, sentence: str) -> set[str]:
        return {move for stem, move in self._stems.items() if stem in sentence.lower()}

    def _alone(self, line: str) -> str | None:
        match = self._bare.fullmatch(line)
        return self._moves.get(match[1].lower()) if match else None

    def _match(self, patterns: list[re.Pattern[str]], sentence: str) -> str | None:
        for pattern in patterns:
            if match := pattern.fullmatch(sentence):
                group = "label" if match["label"] else "letter"
                if _TURN.search(sentence, match.end(group)) or _PAST.match(sentence):
                    return None
                # No lead-in may hedge the move, and no aside may offer the other. A reason may do both.
                lead = re.sub(rf"next {_NOUN}", "", sentence[: match.start(group)], flags=re.IGNORECASE)
                aside = re.split(r"\b(?:because|since|as|to)\b", sentence[match.end(group) :])[0]
                if not (_DOUBT.search(lead + " " + aside) or self._mention.search(aside) or sentence.endswith("?")):
                    return self._moves.get(match[group].lower())
        return None


def _leads_elsewhere(sentence: str) -> bool:
    """Whether an unfinished line introduces some move other than this one."""
    ending = sentence.rpartition(",")[2] if not _CONDITION.search(sentence) else sentence
    unfinished = sentence.endswith(":") or bool(re.search(r"\b(?:not|never|to|or)$", sentence))
    return unfinished and bool(_DOUBT.search(re.sub(rf"next {_NOUN}", "", ending)) or _OTHERS.search(ending))


def _sentences(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(rf"(?:- )?{pattern}[ .!]*", re.IGNORECASE) for pattern in patterns]


def bare_lines(text: str) -> list[str]:
    """The lines that have words, without quotes, Markdown, LaTeX or tags."""
    lines = (" ".join(_DRESS.sub("", normalize("NFKC", line)).split()) for line in text.splitlines())
    return [line for line in lines if re.search(r"\w", line)]


@cache
def move_reader(labels: tuple[str, str]) -> MoveReader:
    return MoveReader(labels)
