"""What the pacer remembers of one try."""

from dataclasses import dataclass


@dataclass(eq=False)
class Flight:
    number: int
    sent: float
    tokens: int
    #: How many others were open when it left.
    beside: int
    refused: bool = False
