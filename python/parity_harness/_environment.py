"""Points this process's SDKs at a session, and back again."""

import os
from collections.abc import Mapping


class Variables:
    """Sets environment variables, and remembers what they were. `None` unsets one."""

    def __init__(self, values: Mapping[str, str | None]) -> None:
        self._before = {name: os.environ.get(name) for name in values}
        assign({name: value for name, value in values.items() if value != self._before[name]})

    def restore(self) -> None:
        assign(self._before)


def assign(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def without_proxy(host: str) -> dict[str, str]:
    """The variables that keep a proxy of the user's from being asked for this host."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    hosts = f"{hosts},{host}" if hosts and hosts != "*" else hosts or host
    return {"no_proxy": hosts, "NO_PROXY": hosts}
