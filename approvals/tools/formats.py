"""How a tool declares that people should read a value. Nothing is guessed from a name."""

from typing import Literal

Format = Literal["money", "time", "words"]
