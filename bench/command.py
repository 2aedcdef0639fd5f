"""`stateworld bench`."""

from stateworld.bench.lazy_group import LazyGroup

bench = LazyGroup(
    "bench",
    "Benchmark a video model.",
    worldstate="stateworld.bench.worldstate.command:worldstate",
    wrbench="stateworld.bench.wrbench.command:wrbench",
    wbench="stateworld.bench.wbench.command:wbench",
)
