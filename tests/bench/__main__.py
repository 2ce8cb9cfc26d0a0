"""Measures the release binary, and exits with 1 if it misses a target. docs/performance.md has the method."""

import argparse
import sys
import tempfile

import cases
import cassettes
import footprint
import sessions
import streams
import suite
import throughput
from targets import missed

PARTS = {
    "throughput": throughput.main,
    "start": footprint.first_reply,
    "memory": footprint.memory,
    "sessions": sessions.main,
    "suite": suite.main,
    "cassettes": cassettes.main,
    "streams": streams.main,
    "cases": cases.main,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
with tempfile.TemporaryDirectory() as home:
    for part in parser.parse_args().only:
        PARTS[part](home)
sys.exit(1 if missed else 0)
