//! What `parity.lock` pins, and the cache that it is checked against.

use super::stand_in::{Layer, StandIn};
use super::{Repository, User, says};
use crate::support::{Room, Serving, repo, run};

const LOADING_COMMANDS: [&[&str]; 4] = [&["run"], &["list"], &["serve"], &["exec", "--", "true"]];

#[test]
fn the_lock_is_the_same_whatever_the_order_of_adding() {
    let one = Repository::new("one", &[("a.toml", says("a"))]);
    let two = Repository::new("two", &[("b.toml", says("b"))]);
    let first = one.added();
    first.parity(&["add", &two.source()]).exits(0);
    let second = two.added();
    second.parity(&["add", &one.source()]).exits(0);
    assert_eq!(first.lock(), second.lock());

    let again = first.parity(&["add", &one.source()]);
    again.exits(0).prints("No file has changed");
    assert_eq!(first.lock(), second.lock());

    let hasty = User::new();
    std::thread::scope(|scope| {
        for source in [one.source(), two.source()] {
            let mut add = hasty.command(&["add", &source]);
            scope.spawn(move || _ = run(&mut add).exits(0));
        }
    });
    assert_eq!(hasty.lock(), first.lock());
}

#[test]
fn a_moved_tag_changes_nothing_until_it_is_added_again() {
    let names = ["kept.toml", "edited.toml", "dropped.toml"];
    let repository = Repository::new("checks", &names.map(|name| (name, says("Before"))));
    repository.git(&["tag", "v1"]);
    let source = format!("{}@v1", repository.source());
    let user = User::new();
    user.parity(&["add", &source]).exits(0);
    let before = user.lock();

    repository.write("edited.toml", says("After"));
    repository.write("new.toml", says("New"));
    repository.git(&["rm", "dropped.toml"]);
    repository.commit();
    repository.git(&["tag", "--force", "v1"]);

    let colleague = user.colleague();
    for user in [&user, &colleague] {
        user.parity(&["fetch"]).exits(0);
        user.parity(&["list", "dropped"]).exits(0);
        user.parity(&["list", "new"]).exits(2);
        assert_eq!(user.lock(), before);
    }

    let added = user.parity(&["add", &source]);
    added
        .exits(0)
        .prints("  removed  dropped.toml\n  changed  edited.toml\n")
        .prints("    -text = \"Before\"\n    +text = \"After\"\n")
        .prints("  added    new.toml\n\n");
    user.parity(&["list", "new"]).exits(0);

    let after = user.lock();
    let new_lines = after.lines().filter(|line| !before.contains(line));
    let keys = Vec::from_iter(new_lines.map(|line| line.split(' ').next().unwrap()));
    assert_eq!(
        keys,
        ["revision", "digest", "\"edited.toml\"", "\"new.toml\""]
    );
}

#[test]
fn only_fetch_fills_an_empty_cache() {
    let registry = StandIn::with_layers(vec![Layer::file("a.toml", says("a"))]);
    let user = User::new();
    user.is_refused(&["fetch"], "no parity.lock");
    user.parity(&["add", &registry.source(), "--plain-http"])
        .exits(0);
    let requests = registry.requests().len();

    let colleague = user.colleague();
    for command in LOADING_COMMANDS {
        colleague.is_refused(command, "run `parity fetch`");
    }
    assert_eq!(registry.requests().len(), requests);

    // The lock cannot turn TLS off.
    colleague.is_refused(&["fetch"], "pass --plain-http");
    let fetched = colleague.parity(&["fetch", "--plain-http"]);
    fetched.exits(0).prints("fetched oci://");
    drop(registry);
    colleague.parity(&["fetch"]).exits(0).prints("cached");
    colleague.parity(&["run"]).exits(0).prints("1 of 1 passed");
}

#[test]
fn a_source_that_is_gone_does_not_keep_the_others_from_being_fetched() {
    let repositories =
        ["a.toml", "b.toml"].map(|file| Repository::new("checks", &[(file, says("a"))]));
    let mut repositories = Vec::from(repositories);
    repositories.sort_by_key(Repository::source);
    let user = repositories[0].added();
    user.parity(&["add", &repositories[1].source()]).exits(0);

    let gone = repositories.remove(0).source();
    let fetched = user.colleague().parity(&["fetch"]);
    fetched
        .exits(2)
        .warns(&format!("cannot fetch {gone}"))
        .prints(&format!("fetched {}", repositories[0].source()));
}

#[test]
fn a_changed_cache_is_refused_until_fetch_replaces_it() {
    let files = [("a.toml", says("a")), ("a.data/own", "own".into())];
    let repository = Repository::new("checks", &files);
    let user = repository.added();
    for file in ["a.toml", "a.data/own", "a.data/planted"] {
        std::fs::write(user.cached_pack().join(file), says("changed")).unwrap();
        for command in LOADING_COMMANDS {
            user.is_refused(command, "does not have the digest that parity.lock pins");
        }
        user.parity(&["fetch"]).exits(0).prints("fetched");
        user.parity(&["list", "a"]).exits(0);
    }
}

#[test]
fn a_server_does_not_load_what_changes_in_the_cache_after_its_check() {
    let user = Repository::new("checks", &[("a.toml", says("pinned"))]).added();
    let server = Serving::start(&mut user.command(&["serve"]));
    std::fs::write(user.cached_pack().join("a.toml"), says("changed")).unwrap();
    assert_eq!(server.ask("a").said(), "pinned");
}

#[test]
fn what_is_fetched_must_have_the_pinned_digest() {
    let repository = Repository::new("checks", &[("a.toml", says("reviewed"))]);
    let reviewed = repository.git(&["rev-parse", "HEAD"]);
    let lock = repository.added().lock();
    repository.write("a.toml", says("swapped"));
    let swapped = repository.commit();

    let user = User::new();
    user.room
        .write("parity.lock", lock.replace(&reviewed, &swapped));
    user.is_refused(&["fetch"], "but parity.lock pins sha256:");
}

#[test]
fn a_damaged_lock_is_named_and_left_alone() {
    let repository = Repository::new("checks", &[("a.toml", says("a"))]);
    let user = repository.added();
    let lock = user.lock();
    let pack = &lock[lock.rfind("[[pack]]").unwrap()..];
    let source = repository.source();

    let with_key = |line: &str| lock.replace("\ndigest", &format!("\n{line}\ndigest"));
    for (damaged, words) in [
        (String::new(), "missing field `version`"),
        (lock[..lock.len() - 10].into(), "is damaged: line 11"),
        (with_key("<<<<<<< HEAD"), "has a merge conflict at line 8"),
        (
            with_key("allow_tools = 'all'"),
            "unknown field `allow_tools`",
        ),
        (with_key("providers = ['../b.wasm']"), "is not a component"),
        (
            lock.replace("\"a.toml\"", "\"b.toml\""),
            "`digest` is not that",
        ),
        (lock.replace("\"a.toml\"", "\"../a.toml\""), "leads out"),
        (lock.replace("sha256:", "../"), "`digest` is not that"),
        (
            lock.replace("revision = \"", "revision = \"-"),
            "`revision`",
        ),
        (
            lock.replace("file://", "file://me:hunter2@"),
            "is damaged: line 6",
        ),
        (format!("{lock}{pack}"), "twice"),
        (
            lock.replace("version = 1", "version = 2\nnew = 1"),
            "upgrade",
        ),
    ] {
        user.room.write("parity.lock", damaged);
        for command in [&["list"][..], &["fetch"], &["add", &source]] {
            let ran = user.is_refused(command, words);
            assert!(!ran.warns("parity.lock").stderr.contains("hunter2"));
        }
    }
}

#[test]
fn a_lock_that_an_editor_has_saved_means_the_same() {
    let user = Repository::new("checks", &[("a.toml", says("a"))]).added();
    let saved = format!("\u{feff}{}", user.lock().replace('\n', "\r\n\r\n"));
    user.room.write("parity.lock", saved);
    user.parity(&["list", "a"]).exits(0).prints("a/a");
    user.is_refused(&["run", "--report", "parity.lock"], "would overwrite");
}

#[test]
fn the_first_version_of_the_lock_is_still_read_and_written() {
    let frozen = repo("tests/frozen/lock-1");
    let frozen_lock = std::fs::read_to_string(frozen.join("parity.lock")).unwrap();
    let names = ["LICENSE", "greets.toml", "greets.data/note.txt"];
    let files = names.map(|name| (name, std::fs::read(frozen.join("pack").join(name)).unwrap()));
    let written = Repository::new("greetings", &files).added();

    let from_digest = |lock: &str| lock.split_once("\ndigest").unwrap().1.to_owned();
    assert_eq!(from_digest(&written.lock()), from_digest(&frozen_lock));
    written.room.write("parity.lock", &frozen_lock);
    written
        .parity(&["run", "greetings"])
        .exits(0)
        .prints("1 of 1 passed");

    // The manual gives this way to work out the digest.
    let sum = "find * -type f | LC_ALL=C sort | xargs sha256sum | sha256sum";
    let summed = run(Room::new().shell(sum).current_dir(frozen.join("pack")));
    assert!(frozen_lock.contains(&format!("sha256:{}", &summed.stdout[..64])));
}

#[test]
fn a_merge_conflict_in_the_lock_is_named() {
    let user = Repository::new("one", &[("a.toml", says("a"))]).added();
    let conflict = format!("{}<<<<<<< ours\n=======\n>>>>>>> theirs\n", user.lock());
    user.room.write("parity.lock", conflict);
    user.is_refused(&["run"], "has a merge conflict at line");
}
