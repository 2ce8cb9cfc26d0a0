//! Packs that come from a git repository.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::stand_in::{Reply, StandIn};
use super::{Repository, User, says};
use crate::guests::Guest;
use crate::support::{eventually, run};

#[test]
fn an_added_pack_is_shown_and_runs_sealed_once_its_source_is_gone() {
    let compiled = Guest::scenario("built", "Hello").bytes();
    let repository = Repository::new("checks", &[("greets.toml", says("Hello"))]);
    repository.write("built.wasm", &compiled);
    repository.write("built.data/list.txt", "data");
    repository.write("src/other.toml", "not = a script");
    repository.write("stray.data/list.txt", "no file reads this");
    repository.commit();
    let inspected = run(User::new()
        .command(&["inspect", "built.wasm"])
        .current_dir(repository.path("")));

    let user = User::new();
    user.parity(&["add", &repository.source()])
        .exits(0)
        .prints(&inspected.exits(0).prints("built.data as /data").stdout)
        .prints("file:    greets.toml")
        .prints("  greets (read-only, 0 files)")
        .prints("parity run checks");
    assert!(user.cached_pack().join("built.data/list.txt").exists());
    assert!(!user.lock().contains("other") && !user.lock().contains("stray"));
    let origin = format!("greets.toml from {}", repository.source());
    drop(repository);

    user.parity(&["list"]).exits(0).prints(&origin);
    for pattern in [&[][..], &["checks"], &["checks/*"]] {
        let ran = user.parity(&[&["run", "--seal", "on"], pattern].concat());
        ran.exits(0).prints("2 of 2 passed");
    }
    let ran = user.parity(&["run", "greets"]);
    ran.exits(0).prints("1 of 1 passed");
}

#[test]
fn a_packs_name_selects_all_of_it_even_if_one_of_its_files_has_that_name() {
    let files = [("checks.toml", says("a")), ("more.toml", says("b"))];
    let user = Repository::new("checks", &files).added();
    let listed = user.parity(&["list", "checks"]);
    listed.exits(0).prints("checks/checks").prints("more/more");
}

#[test]
fn a_revision_is_a_branch_a_tag_or_a_commit() {
    let repository = Repository::new("checks", &[("a.toml", says("first"))]);
    let first = repository.git(&["rev-parse", "HEAD"]);
    repository.git(&["tag", "--annotate", "v1", "--message=First"]);
    repository.git(&["branch", "fix/one"]);
    repository.write("a.toml", says("second"));
    let second = repository.commit();

    let user = repository.added();
    assert!(user.lock().contains(&second));
    let at = |revision: &str| format!("{}@{revision}", repository.source());
    for revision in ["v1", "fix/one", &first, &first[..8]] {
        user.parity(&["add", &at(revision)]).exits(0);
        assert!(user.lock().contains(&format!("revision = \"{first}\"")));
        assert!(!user.lock().contains(&second));
    }
    user.is_refused(&["add", &at("v2")], "v2");
    user.is_refused(&["add", &at("abcdef12")], "no commit abcdef12");
}

#[test]
fn a_plain_web_server_will_do_and_a_silent_one_runs_out_of_time() {
    let repository = Repository::new("checks", &[("a.toml", says("a"))]);
    repository.git(&["update-server-info"]);
    let folder = repository.path(".git");
    let server = StandIn::start(move |request| {
        let path = request.path.split('?').next().unwrap();
        let Some(file) = path.strip_prefix("/checks.git/") else {
            return Reply::stalling(b"", 1);
        };
        std::fs::read(folder.join(file)).map_or(Reply::status(404), Reply::body)
    });

    let user = User::new();
    let source = |name: &str| format!("git+http://{}/{name}.git", server.address);
    user.is_refused(
        &["add", &source("silent"), "--timeout", "0.5"],
        "time limit",
    );
    user.parity(&["add", &source("checks")]).exits(0);
    user.parity(&["list", "checks"]).exits(0).prints("a/a");
}

#[test]
fn a_download_over_the_size_limit_ends_with_all_that_git_started() {
    let user = User::new();
    let pid = user.room.path("pid");
    // This stands in for ssh, and so nothing is connected to.
    let ssh = format!(
        "#!/bin/sh\necho $$ > {}\ntruncate -s 257M repository/download\nexec sleep 200\n",
        pid.display()
    );
    let mut add = user.command(&["add", "git+ssh://stand-in/checks"]);
    add.env("GIT_SSH", user.room.write_executable("ssh", &ssh));
    run(&mut add).exits(2).warns("at most 256 MiB");

    let process = Path::new("/proc").join(user.room.read("pid").trim());
    eventually("the download ends", || !process.exists());
    assert_eq!(user.room.path("tmp").read_dir().unwrap().count(), 0);

    let without_git = run(add.env("PATH", "/nonexistent"));
    without_git.exits(2).warns("git is not installed");
}

#[test]
fn no_hook_or_filter_runs_and_no_submodule_is_fetched() {
    let repository = Repository::new("checks", &[("a.toml", says("a"))]);
    let server = StandIn::start(|_| Reply::status(404));
    let url = format!("http://{}/inner.git", server.address);
    repository.write(
        ".gitmodules",
        format!("[submodule \"inner\"]\npath = inner\nurl = {url}\n"),
    );
    repository.write(".gitattributes", "* filter=mark\n*.toml eol=crlf\n");
    let commit = repository.commit();
    let add_submodule = |path: &str| {
        let entry = format!("160000,{commit},{path}");
        repository.git(&["update-index", "--add", "--cacheinfo", &entry]);
        repository.git(&["commit", "--message=Add a submodule"]);
    };
    add_submodule("inner");

    let user = User::new();
    let mark = user.room.path("mark");
    let marking = format!("#!/bin/sh\ntouch {}\ncat\n", mark.display());
    let hook = user
        .room
        .write_executable("hooks/reference-transaction", &marking);
    user.room.write_executable("hooks/post-checkout", &marking);
    let settings = format!(
        "[core]\nhooksPath = {}\nautocrlf = true\n[filter \"mark\"]\nsmudge = {}\n[submodule]\nrecurse = true\n",
        user.room.path("hooks").display(),
        hook.display()
    );
    user.room.write("home/.gitconfig", settings);

    // Only the search for a part of a commit's id writes references, and so would run that hook.
    let short = repository.git(&["rev-parse", "--short", "HEAD"]);
    let mut add = user.command(&["add", &format!("{}@{short}", repository.source())]);
    // A hook that runs parity has this set.
    add.env("GIT_DIR", user.room.path("own.git"));
    run(&mut add).exits(0);
    assert!(!mark.exists() && !user.room.path("own.git").exists());
    assert!(server.requests().is_empty());
    let script = std::fs::read_to_string(user.cached_pack().join("a.toml"));
    assert_eq!(script.unwrap(), says("a"));

    add_submodule("a.data");
    user.is_refused(&["add", &repository.source()], "a.data is a submodule");
}

#[test]
fn a_link_is_refused_if_it_leads_out_or_would_be_read() {
    let files = [("a.toml", says("a")), ("a.data/own", "own".into())];
    let repository = Repository::new("checks", &files);
    symlink("a.toml", repository.path("README.md")).unwrap();
    repository.commit();
    let user = repository.added();

    let canary = user.room.write("home/canary", says("canary"));
    for [link, target, words] in [
        ["b.toml", canary.to_str().unwrap(), "link b.toml leads out"],
        ["a.data/up", "../../home", "link a.data/up leads out"],
        ["unread", "..", "link unread leads out"],
        ["a.data/twin", "own", "a.data/twin is a link"],
    ] {
        symlink(target, repository.path(link)).unwrap();
        repository.commit();
        user.is_refused(&["add", &repository.source()], words);
        std::fs::remove_file(repository.path(link)).unwrap();
    }
}

#[test]
fn what_is_not_a_sound_pack_is_not_pinned() {
    let user = User::new();
    for (files, words) in [
        (&[("scenarios/a.toml", "")][..], "subfolders are not read"),
        (&[("a.toml", "[[turn]]\ntxet = 1")], "checks/a.toml:2"),
        (&[("a.wasm", "text")], "a.wasm: it is not a WebAssembly"),
        (&[("a.toml", ""), ("A.toml", "")], "only in letter case"),
        (
            &[("a.toml", ""), ("a.data/B/x", ""), ("a.data/b/y", "")],
            "a.data/B and a.data/b differ only in letter case",
        ),
        (&[("a\u{1b}[2J.toml", "")], r"a\u{1b}[2J.toml has a control"),
    ] {
        let repository = Repository::new("checks", files);
        user.is_refused(&["add", &repository.source()], words);
    }
}

#[test]
fn a_repository_with_too_many_entries_is_refused() {
    let repository = Repository::new("checks", &[("a.toml", says("a"))]);
    let blob = repository.git(&["rev-parse", "HEAD:a.toml"]);
    let entries = Vec::from_iter((0..10_000).map(|index| format!("100644,{blob},many/{index}")));
    let mut args = vec!["update-index", "--add"];
    for entry in &entries {
        args.extend(["--cacheinfo", entry]);
    }
    repository.git(&args);
    repository.git(&["commit", "--quiet", "--message=Many"]);
    User::new().is_refused(&["add", &repository.source()], "at most 10000 files");
}

#[test]
fn a_source_with_a_login_or_a_program_in_it_is_refused_unread() {
    let server = StandIn::start(|_| Reply::status(404));
    let address = server.address;
    let user = User::new();
    for (source, words) in [
        (format!("git+http://me:hunter2@{address}/a"), "a login"),
        (format!("oci://me:hunter2@{address}/a:1"), "docker login"),
        ("git+ext::touch hunter2".into(), "git+https://"),
        ("./hunter2".into(), "--scenarios DIR"),
    ] {
        let ran = user.is_refused(&["add", &source, "--plain-http"], words);
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
    assert!(server.requests().is_empty());
}
