//! `parity new`. Building what it makes takes toolchains, and is tested in tests/guests.

use crate::support::{Room, repo};

#[test]
fn a_rust_scaffold_carries_the_sdk_and_is_short() {
    let room = Room::new();
    room.parity(&["new", "scenario", "My--fn"])
        .exits(0)
        .prints("make -C My--fn");
    for file in [
        "sdk/crate/Cargo.toml",
        "sdk/src/model/reply.rs",
        "wit/scenario.wit",
    ] {
        assert_eq!(
            room.read(&format!("My--fn/vendor/{file}")),
            std::fs::read_to_string(repo(file)).unwrap()
        );
    }
    assert!(
        room.read("My--fn/Cargo.toml")
            .contains("name = \"scenario_my_fn\"")
    );
    assert!(room.read("My--fn/Makefile").contains("\nMy--fn.wasm:"));
    assert!(room.read("My--fn/.gitignore").contains("target"));
    let source = room.read("My--fn/src/lib.rs");
    assert!(
        source.contains("\"My--fn\"") && source.lines().count() < 30,
        "{source}"
    );
}

#[test]
fn no_placeholder_is_left() {
    let room = Room::new();
    for (kind, lang) in [
        ("scenario", "rust"),
        ("scenario", "python"),
        ("scenario", "js"),
        ("redactor", "rust"),
        ("provider", "rust"),
    ] {
        room.parity(&["new", kind, &format!("{kind}-{lang}"), "--lang", lang])
            .exits(0);
    }
    for entry in walkdir::WalkDir::new(room.path(""))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        // The room's own random name may start with `.tmpl`.
        let name = entry.path().strip_prefix(room.path("")).unwrap();
        let text = format!(
            "{} {}",
            name.display(),
            std::fs::read_to_string(entry.path()).unwrap()
        );
        assert!(
            ["__NAME__", "__CRATE__", ".tmpl"]
                .iter()
                .all(|left| !text.contains(left)),
            "{text}"
        );
    }
}

#[test]
fn it_never_overwrites() {
    let room = Room::new();
    room.write("mine/Makefile", "kept");
    room.write("file", "kept");
    for name in ["mine", "file"] {
        room.parity(&["new", "scenario", name])
            .exits(2)
            .warns("already exists");
    }
    assert_eq!(
        [room.read("mine/Makefile"), room.read("file")],
        ["kept", "kept"]
    );
    assert!(!room.path("mine/src").exists());
}

#[test]
fn a_refusal_makes_nothing() {
    let room = Room::new();
    for name in [
        "two words",
        "a/b",
        "..",
        "",
        "-x",
        "_x",
        "naïve",
        "a\"b",
        "a.b",
        &"x".repeat(65),
    ] {
        room.parity(&["new", "scenario", "--", name])
            .exits(2)
            .warns("cannot name a component");
    }
    room.parity(&["new", "redactor", "mine", "--lang", "python"])
        .exits(2)
        .warns("only in Rust");
    assert_eq!(
        room.path("").read_dir().unwrap().count(),
        2,
        "only home and tmp"
    );
}
