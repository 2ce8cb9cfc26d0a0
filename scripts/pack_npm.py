"""Writes npm tarballs beside the wheels in a folder: one for each wheel's binary, and the package that uses them."""

import argparse
import json
import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parent.parent
NAME = "parity-harness"


@dataclass(frozen=True)
class Platform:
    """A platform in Node's words, and the words that a wheel's name has for it."""

    os: str
    cpu: str
    wheel_os: str
    wheel_cpu: str

    @property
    def package(self) -> str:
        return f"{NAME}-{self.os}-{self.cpu}"

    def fits(self, wheel: Path) -> bool:
        return self.wheel_os in wheel.stem and wheel.stem.endswith(self.wheel_cpu)


PLATFORMS = [
    Platform(os="linux", cpu="x64", wheel_os="linux", wheel_cpu="x86_64"),
    Platform(os="linux", cpu="arm64", wheel_os="linux", wheel_cpu="aarch64"),
    Platform(os="darwin", cpu="x64", wheel_os="macosx", wheel_cpu="x86_64"),
    Platform(os="darwin", cpu="arm64", wheel_os="macosx", wheel_cpu="arm64"),
]


def version_of(wheel: Path) -> str:
    return wheel.name.split("-")[1]


def pack(folder: Path, manifest: dict[str, object], out: Path) -> None:
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    shutil.copy(REPO / "LICENSE", folder)
    subprocess.run(["npm", "pack", "--silent", "--pack-destination", out], cwd=folder, check=True)


def pack_binary(wheel: Path, out: Path) -> None:
    platform = next((platform for platform in PLATFORMS if platform.fits(wheel)), None)
    if platform is None:
        raise SystemExit(f"error: no npm package is defined for the platform of {wheel.name}")
    manifest: dict[str, object] = {
        "name": platform.package,
        "version": version_of(wheel),
        "description": f"The binary of {NAME}, for {platform.os} on {platform.cpu}",
        "license": "MIT",
        "os": [platform.os],
        "cpu": [platform.cpu],
    }
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        binary = Path(folder, "parity")
        binary.write_bytes(archive.read(f"parity_harness-{version_of(wheel)}.data/scripts/parity"))
        binary.chmod(0o755)
        pack(Path(folder), manifest, out)


def pack_main(version: str, out: Path) -> None:
    """npm installs only the optional dependency that fits the machine, so nothing has to be run or downloaded."""
    manifest = json.loads((REPO / "npm/package.json").read_text())
    manifest["version"] = version
    manifest["optionalDependencies"] = {platform.package: version for platform in PLATFORMS}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(REPO / "npm", folder, dirs_exist_ok=True)
        shutil.copy(REPO / "README.md", folder)
        pack(Path(folder), manifest, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    out = parser.parse_args().folder.resolve()
    wheels = sorted(out.glob("parity_harness-*.whl"))
    if not wheels:
        parser.error(f"{out} has no wheel of parity")
    for wheel in wheels:
        pack_binary(wheel, out)
    pack_main(version_of(wheels[0]), out)


if __name__ == "__main__":
    main()
