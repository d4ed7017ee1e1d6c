from functools import partial

from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.load import posts_per_second


def measure(install):
    paths = ("/api/v1/actions", "/api/bare", "/api/checked")
    with install.web() as port:
        ours, bare, checked = in_turns(
            5, *(partial(posts_per_second, install, port, path) for path in paths)
        )
    yield Ratio("Staging over HTTP, against one insert", ours, bare, "a second", at_least=0.4)
    yield (
        f"One insert after the key, the rate limit and the provider's check alone: "
        f"{checked:.1f} a second = {checked / bare:.2f}x"
    )
