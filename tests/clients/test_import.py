"""What vcrpy records from the real SDKs replays to them once it is imported."""

import sys
from pathlib import Path

import pytest
from projects import Project
from stand_in import KEY, StandIn

PROGRAM = """
    import contextlib, io, sys
    import anthropic, openai, vcr
    from google import genai

    messages = [{"role": "user", "content": "PARITY_SCENARIO:streaming_text ¿sí?"}]
    # vcrpy cannot write a compressed body as JSON.
    recorder = vcr.VCR(decode_compressed_response="json" in sys.argv)
    with recorder.use_cassette(sys.argv[1], serializer=sys.argv[2]) if sys.argv[1:] else contextlib.nullcontext():
        chat = openai.OpenAI().chat.completions
        print(chat.create(model="m", messages=messages, temperature=1.0).choices[0].message.content)
        with anthropic.Anthropic().messages.stream(model="m", max_tokens=99, messages=messages) as stream:
            print(list(stream.text_stream))
        gemini = genai.Client()
        print(gemini.files.upload(file=io.BytesIO(b"Hello"), config={"mime_type": "text/plain"}).size_bytes)
"""


@pytest.mark.parametrize("serializer", ["yaml", "json"])
def test_an_imported_cassette_replays_to_the_sdks_that_made_it(
    parity: Path, url: str, api: StandIn, tmp_path: Path, serializer: str
) -> None:
    project = Project(tmp_path, parity.parent)
    project.write("program.py", PROGRAM)
    variables = {**api.variables(), "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    live = project.run(sys.executable, "program.py", "source", serializer, **variables).expect(0, "You said", "Mock")
    source = (tmp_path / "source").read_text()
    assert KEY in source
    assert ("!!binary" in source) == (serializer == "yaml")

    project.run("parity", "import", "source", "c.json").expect(0, "calls: 4")
    assert KEY not in (tmp_path / "c.json").read_text()
    replay = ["parity", "exec", "--cassette", "c.json", "--", sys.executable, "program.py"]
    assert project.run(*replay).expect(0).output == live.output

    project.edit("program.py", "¿sí?", "¿no?")
    project.run(*replay).expect(1, "is not in c.json")
