from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Ratio:
    what: str
    ours: float
    baseline: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self):
        ratio = self.ours / self.baseline
        if self.at_least is not None:
            target, met = f"at least {self.at_least}x", ratio >= self.at_least
        else:
            target, met = f"at most {self.at_most}x", ratio <= self.at_most
        return (
            f"{self.what}: {self.ours:.1f} against {self.baseline:.1f} {self.unit} "
            f"= {ratio:.2f}x ({target}: {'met' if met else 'MISSED'})"
        )


def in_turns(rounds, *measures):
    """Each measure's median. They take turns, so that a busy moment hits them all alike."""
    for measure in measures:
        measure()  # to warm up
    taken = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*taken, strict=True)]
