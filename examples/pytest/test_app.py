"""Run in this folder: pytest"""

from app import ask
from parity_harness import Session


def test_the_answer_has_the_tools_result(parity: Session) -> None:
    parity.reply(tools=[{"name": "temperature", "input": {"city": "Lima"}}])
    parity.reply("It is {{ results[0].text }} degrees.")

    assert ask("How warm is Lima?") == "It is 19 degrees."
    assert parity.requests[0].tools == ["temperature"]


def test_a_script_can_answer_too(parity: Session) -> None:
    """parity.toml names the folder of scripts, and scenarios/weather.toml answers prompts about the weather."""
    assert ask("What is the weather in Oslo?") == "It is 4 degrees."
