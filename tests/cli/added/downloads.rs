//! Downloads that are too large, too slow, cut short or not what they claim to be.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use flate2::write::GzEncoder;
use rustix::process::{Pid, Signal, kill_process};
use tar::{EntryType, Header};

use super::stand_in::{Layer, Reply, Request, StandIn, answer};
use super::{Repository, User, says};
use crate::guests::Guest;

/// A user with a lock and a cache that a failed download could harm.
fn user_with_a_pack() -> User {
    Repository::new("earlier", &[("earlier.toml", says("a"))]).added()
}

#[track_caller]
fn refuses(user: &User, registry: &StandIn, words: &str) {
    user.is_refused(&["add", &registry.source(), "--plain-http"], words);
}

/// A registry with one script, whose answer to the paths with `part` in them is bent.
fn bending(part: &'static str, bent: impl Fn(&[u8]) -> Reply + Send + 'static) -> StandIn {
    let layers = [Layer::file("a.toml", says("a"))];
    StandIn::start(move |request: &Request| {
        if request.path.contains(part) {
            return bent(&layers[0].bytes);
        }
        answer(&layers, request)
    })
}

/// An entry's header, with none of the checks that the tar crate makes on its names.
fn header(kind: EntryType, path: &str, target: &str, size: usize) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_link_name_literal(target).unwrap();
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn file(path: &str, text: &str) -> Vec<u8> {
    let mut entry = header(EntryType::Regular, path, "", text.len());
    entry.extend(text.as_bytes());
    entry.resize(entry.len().next_multiple_of(512), 0);
    entry
}

/// A tar.gz with a sound script, and then these entries.
fn archive(entries: &[u8]) -> Layer {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&file("./a.toml", &says("a"))).unwrap();
    encoder.write_all(entries).unwrap();
    Layer::untitled(encoder.finish().unwrap())
}

#[test]
fn a_path_or_a_link_that_leads_out_is_refused() {
    let user = user_with_a_pack();
    let outside = user.room.path("planted").display().to_string();
    let link = |kind, target| header(kind, "a.data/link", target, 0);
    for (layer, words) in [
        (archive(&file("../planted", "")), "../planted leads out"),
        (archive(&file("a.data/../../planted", "")), "leads out"),
        (archive(&file(&outside, "")), "planted leads out"),
        (
            archive(&link(EntryType::Symlink, "../..")),
            "link leads out",
        ),
        (
            archive(&link(EntryType::Symlink, &outside)),
            "link leads out",
        ),
        (
            archive(&link(EntryType::Link, "../parity.lock")),
            "leads out",
        ),
        (archive(&link(EntryType::Link, "a.toml")), "is a link"),
        (archive(&link(EntryType::Fifo, "")), "a special file"),
        (archive(&file("a.toml", "")), "it has a.toml twice"),
        (Layer::file("../a.toml", says("a")), "../a.toml leads out"),
    ] {
        refuses(&user, &StandIn::with_layers(vec![layer]), words);
    }

    let sound = StandIn::with_layers(vec![archive(&file("a.data/own", "own"))]);
    user.parity(&["add", &sound.source(), "--plain-http"])
        .exits(0);
}

#[test]
fn a_pack_over_a_limit_is_refused_before_it_is_read() {
    let user = user_with_a_pack();
    let too_large = (256 << 20) + 1;

    let mut declared = Layer::file("a.toml", says("a"));
    declared.descriptor["size"] = too_large.into();
    let registry = StandIn::with_layers(vec![declared]);
    refuses(&user, &registry, "at most 256 MiB");
    assert!(
        !registry
            .requests()
            .iter()
            .any(|sent| sent.path.contains("/blobs/"))
    );

    let bomb = archive(&header(EntryType::Regular, "a.data/big", "", too_large));
    refuses(&user, &StandIn::with_layers(vec![bomb]), "at most 256 MiB");
    let crowd = archive(&header(EntryType::Directory, "a.data", "", 0).repeat(10_000));
    refuses(
        &user,
        &StandIn::with_layers(vec![crowd]),
        "at most 10000 files",
    );

    for part in ["/manifests/", "/blobs/"] {
        let endless = bending(part, |_| Reply::stalling(&vec![b' '; 5 << 20], 1 << 40));
        refuses(&user, &endless, "size limit: the registry sent more");
    }
}

#[test]
fn a_download_that_is_cut_or_changed_is_refused() {
    let user = user_with_a_pack();
    let cut = bending("/blobs/", |bytes| Reply::cut(&bytes[..9], bytes.len()));
    refuses(&user, &cut, "cut short, after 9");
    let short = bending("/blobs/", |bytes| Reply::body(&bytes[..9]));
    refuses(&user, &short, "cut short, after 9");
    let changed = bending("/blobs/", |_| Reply::body(says("b")));
    refuses(&user, &changed, "wrong digest");
    let page = bending("/manifests/", |_| Reply::body("<html>"));
    refuses(&user, &page, "not a manifest");
    let circle = bending("/blobs/", |_| {
        Reply::status(307).with_header("location", "?again")
    });
    refuses(&user, &circle, "redirects more than 5 times");

    let whole = archive(&file("a.data/own", &"own".repeat(999))).bytes;
    let half = Layer::untitled(&whole[..whole.len() / 2]);
    refuses(
        &user,
        &StandIn::with_layers(vec![half]),
        "its archive is damaged",
    );

    let sound = StandIn::with_layers(vec![Layer::file("a.toml", says("a"))]);
    let by_digest = format!("{}@sha256:{}", sound.source(), "0".repeat(64));
    user.is_refused(
        &["add", &by_digest, "--plain-http"],
        "manifest: wrong digest",
    );
}

#[test]
fn a_slow_download_shows_its_progress_and_can_be_ended() {
    let user = user_with_a_pack();
    let registry = bending("/blobs/", |bytes| Reply::stalling(&bytes[..9], bytes.len()));
    let add = ["add", &registry.source(), "--plain-http"];
    user.is_refused(
        &[&add[..], &["--timeout", "0.5"]].concat(),
        "took over 500ms",
    );

    let before = user.files();
    let mut adding = user.command(&add).stderr(Stdio::piped()).spawn().unwrap();
    let progress = format!(
        "downloading {}: 9 B of {} B",
        registry.source(),
        says("a").len()
    );
    let mut lines = BufReader::new(adding.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == progress));
    kill_process(Pid::from_child(&adding), Signal::INT).unwrap();
    assert_eq!(adding.wait().unwrap().code(), Some(130));
    assert_eq!(user.files(), before);
}

#[test]
fn a_component_with_no_title_is_named_by_its_repository() {
    let component = Layer::untitled(Guest::scenario("built", "Hello").bytes());
    let registry = StandIn::with_layers(vec![component]);
    let user = User::new();
    user.parity(&["add", &registry.source(), "--plain-http"])
        .exits(0);
    user.parity(&["list", "checks"])
        .exits(0)
        .prints("checks/built");
}

#[test]
fn push_sends_nothing_of_a_pack_that_is_not_sound() {
    let registry = StandIn::with_layers(Vec::new());
    let user = User::new();
    let push = ["push", "pack", &registry.source(), "--plain-http"];
    user.is_refused(&push, "cannot push pack: cannot read it");
    user.room.write("pack/src/lib.rs", "");
    user.is_refused(&push, "a component must be built first");
    user.room.write("pack/a.toml", "[[turn]]\ntxet = 1");
    user.is_refused(&push, "a.toml:2");

    user.room.write("pack/a.toml", says("a"));
    let canary = user.room.write("home/canary", "canary");
    std::fs::create_dir(user.room.path("pack/a.data")).unwrap();
    std::os::unix::fs::symlink(canary, user.room.path("pack/a.data/link")).unwrap();
    user.is_refused(&push, "the link a.data/link leads out");
    assert!(registry.requests().is_empty());
}
