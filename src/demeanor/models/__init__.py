"""The Model protocol and its providers. Nothing here knows about games."""

from demeanor.models.protocol import (
    Answer,
    Ask,
    Decoding,
    Form,
    Message,
    Model,
    Odds,
    Reply,
    Steer,
    Steerable,
    Usage,
    Weigher,
)

__all__ = [
    "Answer",
    "Ask",
    "Decoding",
    "Form",
    "Message",
    "Model",
    "Odds",
    "Reply",
    "Steer",
    "Steerable",
    "Usage",
    "Weigher",
]
