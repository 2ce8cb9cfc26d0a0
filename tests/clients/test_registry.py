"""`parity push`, `add` and `fetch` against docker-registry on loopback, and beside `oras`."""

import base64
import json
import os
import shutil
import subprocess
import tomllib

import pytest
from registry import PASSWORD, ROOT, USER, User, running_registry

ORAS = ROOT / ".clients/oras/bin/oras"
FROZEN = ROOT / "tests/frozen/lock-1"
PACK = FROZEN / "pack"
[FROZEN_PIN] = tomllib.loads((FROZEN / "parity.lock").read_text())["pack"]
COMPONENT = ROOT / "tests/guests/unruly.wasm"
HTTP = "--plain-http"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as address:
        yield address


@pytest.fixture
def author(tmp_path):
    return User(tmp_path / "author")


@pytest.fixture
def stranger(tmp_path):
    return User(tmp_path / "stranger")


def pin_of(user):
    [pin] = tomllib.loads((user.project / "parity.lock").read_text())["pack"]
    return pin


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_pack_is_pushed_and_added_and_runs_sealed_with_the_registry_stopped(author, stranger, tmp_path):
    with running_registry(tmp_path / "registry") as registry:
        source = f"oci://{registry}/team/greetings:1"
        assert HTTP in author.parity("push", PACK, source, code=2).stderr
        pushed = author.parity("push", PACK, source, HTTP)
        stranger.parity("add", source, HTTP)
    assert pin_of(stranger) == FROZEN_PIN | {"source": source}
    assert FROZEN_PIN["digest"] in pushed.stdout
    assert "1 of 1 passed" in stranger.parity("run", "greetings", "--seal", "on").stdout


def test_the_same_files_have_the_same_digests_on_any_machine(author, registry):
    copy = author.project / "another name"
    for path, content in sorted(contents(PACK).items(), reverse=True):
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(content)
        (copy / path).chmod(0o700)
        os.utime(copy / path, (1e9, 1e9))
    for clutter in [".env", "Cargo.toml", "greets.data/.DS_Store"]:
        (copy / clutter).write_text("of this machine")

    def push():
        return author.parity("push", copy, f"oci://{registry}/copy:1", HTTP).stdout

    pushed = push()
    assert FROZEN_PIN["revision"] in pushed
    assert FROZEN_PIN["digest"] in pushed
    (copy / "greets.data/note.txt").write_text("Changed.")
    assert FROZEN_PIN["digest"] not in push()


def test_a_moved_tag_changes_nothing_until_it_is_added_again(author, stranger, registry):
    source = f"oci://{registry}/moving:1"
    author.parity("push", PACK, source, HTTP)
    stranger.parity("add", source, HTTP)
    script = shutil.copytree(PACK, author.project / "pack") / "greets.toml"
    script.write_text(script.read_text().replace("Hello", "Goodbye", 1))
    author.parity("push", "pack", source, HTTP)

    shutil.rmtree(stranger.home / ".cache/parity/added")
    assert "parity fetch" in stranger.parity("run", code=2).stderr
    stranger.parity("fetch", HTTP)
    stranger.parity("run")
    assert pin_of(stranger)["digest"] == FROZEN_PIN["digest"]

    assert '+text = "Goodbye from' in stranger.parity("add", source, HTTP).stdout
    stranger.parity("run", code=1)


def test_a_password_comes_from_dockers_configuration_and_is_never_shown(author, stranger, tmp_path):
    with running_registry(tmp_path / "registry", wants_password=True) as registry:
        source = f"oci://{registry}/private:1"
        commands = [(author, ["push", PACK, source, HTTP]), (stranger, ["add", source, HTTP])]
        for user, command in commands:
            assert f"docker login {registry}" in user.parity(*command, code=2).stderr

            wrong = base64.b64encode(f"{USER}:wrong-{PASSWORD}".encode()).decode()
            (user.home / ".docker").mkdir()
            (user.home / ".docker/config.json").write_text(json.dumps({"auths": {registry: {"auth": wrong}}}))
            refused = user.parity(*command, code=2).stderr
            assert "401" in refused

            user.run(ORAS, "login", HTTP, registry, "--username", USER, "--password", PASSWORD)
            accepted = user.parity(*command)
            assert PASSWORD not in refused + accepted.stdout + accepted.stderr
            assert wrong not in refused

        shutil.rmtree(stranger.home / ".cache/parity/added")
        stranger.parity("fetch", HTTP)
    assert pin_of(stranger) == FROZEN_PIN | {"source": source}


def test_oci_is_https_and_the_certificate_is_checked(author, stranger, tmp_path):
    tls = {"certificate": str(tmp_path / "certificate"), "key": str(tmp_path / "key")}
    kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=registry"]
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    files = ["-out", tls["certificate"], "-keyout", tls["key"]]
    subprocess.run(["openssl", "req", *kind, *extensions, *files], capture_output=True, check=True)

    with running_registry(tmp_path / "registry", wants_password=True, tls=tls) as registry:
        source = f"oci://{registry}/secure:1"
        for user, command in [(author, ["push", PACK, source]), (stranger, ["add", source])]:
            assert "certificate" in user.parity(*command, code=2).stderr
            user.env["SSL_CERT_FILE"] = tls["certificate"]
            user.run(ORAS, "login", registry, "--username", USER, "--password", PASSWORD)
            user.parity(*command)
    assert pin_of(stranger)["digest"] == FROZEN_PIN["digest"]


def test_oras_pulls_a_folder_that_parity_pushed(author, stranger, registry):
    author.parity("push", PACK, f"oci://{registry}/pulled:1", HTTP)
    stranger.run(ORAS, "pull", HTTP, f"{registry}/pulled:1")
    assert contents(stranger.project) == contents(PACK)


def test_a_lone_component_has_the_wasm_layout(author, stranger, registry):
    reference = f"{registry}/lone:1"
    author.parity("push", COMPONENT, f"oci://{reference}", HTTP)
    stranger.run(ORAS, "pull", HTTP, reference)
    assert (stranger.project / COMPONENT.name).read_bytes() == COMPONENT.read_bytes()

    manifest = json.loads(stranger.run(ORAS, "manifest", "fetch", HTTP, reference).stdout)
    config = json.loads(stranger.run(ORAS, "manifest", "fetch-config", HTTP, reference).stdout)
    [layer] = manifest["layers"]
    assert manifest["config"]["mediaType"] == "application/vnd.wasm.config.v0+json"
    assert layer["mediaType"] == "application/wasm"
    assert (config["architecture"], config["os"], config["layerDigests"]) == ("wasm", "wasip2", [layer["digest"]])
    assert config["component"]["exports"] == ["parity:scenario/pack@1.0.0"]
    assert any(name.startswith("wasi:io/") for name in config["component"]["imports"])


def test_a_script_takes_its_data_folder_along(author, stranger, registry):
    author.parity("push", PACK / "greets.toml", f"{registry}/script", HTTP)
    stranger.parity("add", f"oci://{registry}/script:latest", HTTP)
    assert list(pin_of(stranger)["files"]) == ["greets.data/note.txt", "greets.toml"]


@pytest.mark.parametrize(
    "paths",
    [
        ["."],
        ["pack"],
        ["greets.toml", "greets.data", "LICENSE"],
        ["greets.toml", "greets.data/note.txt", "LICENSE"],
        ["pack.tar.gz:application/vnd.oci.image.layer.v1.tar+gzip"],
    ],
    ids=" ".join,
)
def test_parity_adds_what_oras_pushed(author, stranger, registry, paths):
    shutil.copytree(PACK, author.project, dirs_exist_ok=True)
    shutil.copytree(PACK, author.project / "pack")
    shutil.make_archive(author.project / "pack", "gztar", PACK)
    author.run(ORAS, "push", HTTP, f"{registry}/foreign:1", *paths)

    stranger.parity("add", f"oci://{registry}/foreign:1", HTTP)
    assert pin_of(stranger)["digest"] == FROZEN_PIN["digest"]


def test_parity_adds_a_component_that_oras_pushed(author, stranger, registry):
    shutil.copy(COMPONENT, author.project)
    author.run(ORAS, "push", HTTP, f"{registry}/built:1", f"{COMPONENT.name}:application/wasm")
    stranger.parity("add", f"oci://{registry}/built:1", HTTP)
    assert "unruly/shell" in stranger.parity("list", "built").stdout


def test_a_provider_and_a_redactor_travel_together_and_are_used_only_when_named(author, stranger, registry):
    for name in ["bare-provider.wasm", "unruly-redactor.wasm"]:
        shutil.copy(ROOT / "tests/guests" / name, author.project)
    author.parity("push", ".", f"oci://{registry}/tools:1", HTTP)

    added = stranger.parity("add", f"oci://{registry}/tools:1", HTTP).stdout
    assert "--providers bare-provider" in added
    assert "--redactor unruly-redactor" in added
    assert "/bare" not in stranger.parity("list").stdout
    assert "POST /bare" in stranger.parity("list", "--providers", "bare-provider").stdout


def test_the_author_is_told_of_a_name_that_no_one_can_add(author, stranger, registry):
    shutil.copy(PACK / "greets.toml", author.project / "claw.toml")
    assert "will refuse this pack" in author.parity("push", ".", f"oci://{registry}/rival:1", HTTP).stderr
    assert "built in" in stranger.parity("add", f"oci://{registry}/rival:1", HTTP, code=2).stderr
