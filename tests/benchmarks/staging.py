from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.load import posts_per_second


def measure(install):
    with install.web() as port:
        ours, bare = in_turns(
            5,
            lambda: posts_per_second(install, port),
            lambda: posts_per_second(install, port, "/api/bare"),
        )
    yield Ratio("Staging over HTTP, against one insert", ours, bare, "a second", at_least=0.4)
