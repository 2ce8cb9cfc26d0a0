"""How soon a server answers, and how much memory it takes."""

import tempfile
import time
from dataclasses import replace
from statistics import median

from bodies import bodies
from load import load
from servers import AIMOCK, BUILT_IN, PACKAGED, SCRIPTED, Kind, installed, running
from targets import judge

SMALL = bodies()["171 B"]
WARM_MS = 20
INSTALLED_MS = 1000
SHARE_OF_AIMOCK = 1 / 3
STARTS = 11
IDLE_MB = 40
REQUESTS = 1_000_000
# What the allocator may add without anything having leaked: one byte a request.
SLACK_MB = 1


def first_reply_ms(kind: Kind, home: str | None) -> float:
    """From starting the server to the end of its first reply. Without a `home`, the cache is empty."""
    times = []
    for _ in range(STARTS):
        with tempfile.TemporaryDirectory() as empty, running(kind, home or empty, pinned=False) as server:
            server.ask(SMALL)
            times.append((time.perf_counter() - server.started) * 1000)
    return median(times)


def from_package(kind: Kind) -> Kind:
    return replace(kind, command=[PACKAGED, *kind.command[1:]])


def first_reply(home: str) -> None:
    aimock = first_reply_ms(AIMOCK, None) if installed(AIMOCK) else float("nan")
    packaged = first_reply_ms(from_package(SCRIPTED), None)
    target = f"a third of aimock's {aimock:.0f} ms"
    judge("a script's first reply, from a package", f"{packaged:.0f} ms", target, packaged <= aimock * SHARE_OF_AIMOCK)

    cold = first_reply_ms(SCRIPTED, None)
    judge("the same after cargo install", f"{cold:.0f} ms", f"under {INSTALLED_MS}", cold < INSTALLED_MS)
    warm = first_reply_ms(SCRIPTED, home)
    judge("the same with a warm cache", f"{warm:.0f} ms", f"{WARM_MS}", warm <= WARM_MS)


def memory(home: str) -> None:
    with tempfile.TemporaryDirectory() as empty:
        starts = {"from a package": from_package(BUILT_IN), "empty cache": BUILT_IN, "warm cache": BUILT_IN}
        for start, kind in starts.items():
            with running(kind, empty, pinned=False) as server:
                server.ask(SMALL)
                time.sleep(1)
                idle = server.megabytes()
            judge(f"idle memory after a reply, {start}", f"{idle:.0f} MB", f"under {IDLE_MB}", idle < IDLE_MB)
    with running(BUILT_IN, home) as server:
        # By then the journal is full.
        load(server, SMALL, 32, 3)
        before, served = server.megabytes(), 0
        while served < REQUESTS:
            served += load(server, SMALL, 32, 5).requests
        after = server.megabytes()
    figure = f"from {before:.1f} to {after:.1f} MB"
    judge(f"memory over {served:,} requests", figure, "no growth", after - before < SLACK_MB)
