"""Requests a second, beside the peers."""

from contextlib import ExitStack
from statistics import median

from bodies import bodies
from load import load, warm_up
from servers import COMPONENT, OURS, PEERS, Server, installed, running
from targets import judge

# parity gains nothing from more. Each peer gets whichever count suits it best.
OUR_CONNECTIONS = 8
CONNECTIONS = [8, 64, 256, 512]
ROUNDS = 5
SECONDS = 2
LEAD = 3.0
COMPONENT_LEAD = {"171 B": 1.5, "100 KB": 2.0, "1 MB": 3.0}
PEAK_MB = 150


def best_connections(server: Server, body: bytes) -> int:
    # Warms up a just-in-time compiler.
    load(server, body, CONNECTIONS[0], SECONDS)
    return max(CONNECTIONS, key=lambda connections: load(server, body, connections, SECONDS).rate)


def main(home: str) -> None:
    peers = [peer for peer in PEERS if installed(peer)]
    absent = ", ".join(peer.command[0] for peer in PEERS if peer not in peers)
    judge("peers on the PATH", f"all but {absent}" if absent else "all", "all; see docs/performance.md", not absent)
    for kind in OURS:
        with running(kind, home, pinned=False) as first:
            warm_up(first)
    with ExitStack() as stack:
        servers = {kind.name: stack.enter_context(running(kind, home)) for kind in OURS + peers}
        for size, body in bodies().items():
            counts = {kind.name: OUR_CONNECTIONS for kind in OURS}
            counts |= {peer.name: best_connections(servers[peer.name], body) for peer in peers}
            # The servers take turns, because a shared core changes speed from one moment to the next.
            rounds = [
                {name: load(it, body, counts[name], SECONDS) for name, it in servers.items()} for _ in range(ROUNDS)
            ]
            rates = {name: median(each[name].rate for each in rounds) for name in servers}
            fastest = max((rates[peer.name] for peer in peers), default=float("nan"))
            for name, rate in rates.items():
                print(f"{size:>13} {name:<30} {rate:7.0f}/s {rate / fastest:5.2f}x  {counts[name]} connections")
            for kind in OURS:
                failed = sum(each[kind.name].failed for each in rounds)
                lead = rates[kind.name] / fastest
                target = COMPONENT_LEAD[size] if kind is COMPONENT else LEAD
                figure = f"{lead:.2f} times the fastest peer, {failed} failed"
                judge(f"{size}, {kind.name}", figure, f"{target}, none failed", lead >= target and not failed)
        peaks = {name: server.megabytes("VmHWM") for name, server in servers.items()}
    print("       peak memory: " + "; ".join(f"{name} {peak:.0f} MB" for name, peak in peaks.items()))
    peak = max(peaks[kind.name] for kind in OURS)
    judge("memory through all of that", f"{peak:.0f} MB", f"under {PEAK_MB}", peak < PEAK_MB)
