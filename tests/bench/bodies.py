"""The three request bodies: one prompt, an agent's turn, and a long conversation."""

import json
import random
from typing import Any

# JSON escapes the quotes and the line end, and a parser slows down at each escape.
TEXT = 'the agent reads a file and then runs tests before it edits code in module src main rs with care "quoted" line\n'
WORDS = TEXT.split(" ")
PROMPT = "PARITY_SCENARIO:streaming_text"
# Under load, a counter of as many digits takes its place, so that no two bodies are equal.
COUNTER = "#" * 12


def message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": [{"type": "text", "text": text}]}


def bodies() -> dict[str, bytes]:
    """By their sizes. Each is a streamed Anthropic request."""
    rng = random.Random(1)
    base = {"model": "claude-sonnet-4-6", "max_tokens": 1024, "stream": True}

    def prose(size: int) -> str:
        text = ""
        while len(text) < size:
            text += rng.choice(WORDS) + " "
        return text

    def tool(number: int) -> dict[str, Any]:
        description = prose(1200)
        properties = {f"p{index}": {"type": "string", "description": prose(60)} for index in range(5)}
        schema = {"type": "object", "properties": properties}
        return {"name": f"tool_{number}", "description": description, "input_schema": schema}

    def conversation(turns: int) -> dict[str, Any]:
        history = [message(role, prose(size)) for role, size in [("user", 2000), ("assistant", 500)] * turns]
        tools = [tool(number) for number in range(20)]
        system = f"{COUNTER} {prose(12000)}"
        return base | {"system": system, "tools": tools, "messages": [*history, message("user", PROMPT)]}

    prompt = {"role": "user", "content": f"{PROMPT} {COUNTER}"}
    made = {"171 B": base | {"messages": [prompt]}, "100 KB": conversation(19), "1 MB": conversation(360)}
    return {size: json.dumps(body).encode() for size, body in made.items()}
