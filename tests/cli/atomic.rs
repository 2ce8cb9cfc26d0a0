//! Stored data changes in one step or not at all. What is here is shared by the tests of each kind of mishap.

mod bucket;
mod interrupted;
mod rivals;
mod stores;
mod writers;

use std::process::Command;

use crate::record::{counting, record};
use crate::support::{Ran, Room, run};
use crate::vectors::files;

/// Bash that gets each path in its arguments from the server.
const CLIENT: &str = r#"for path; do
    exec 3<>/dev/tcp/127.0.0.1/${PARITY_URL##*:}; printf 'GET /%s HTTP/1.0\r\n\r\n' "$path" >&3; cat <&3
done"#;

/// One of two recordings of the case `c`. Their numbers of calls differ, and so do their inputs files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Take {
    Old,
    New,
}

impl Take {
    /// The end of a command line that makes this take's calls.
    fn client(self) -> Vec<&'static str> {
        let mut words = vec!["--", "bash", "-c", CLIENT, "client"];
        match self {
            Self::Old => words.extend(["one", "two"]),
            Self::New => words.extend(["three"]),
        }
        words
    }
}

/// `parity record --replace` of a take, into the folder `pack`.
fn recorder(room: &Room, pack: &str, take: Take) -> Command {
    let mut command = record(room, &counting(), &["--replace"]);
    command.env("PARITY_PACK_ROOT", room.path(pack));
    command.args(take.client());
    command
}

fn record_take(room: &Room, pack: &str, take: Take) {
    run(&mut recorder(room, pack, take)).exits(0);
}

/// Which take a pack holds. The pack must verify, and that take must replay.
#[track_caller]
fn take_in(room: &Room, pack: &str) -> Take {
    let verified = room.parity(&["pack", "verify", pack]);
    let take = if verified.exits(0).stdout.contains("cassettes: 2") {
        Take::Old
    } else {
        Take::New
    };
    let mut replay = room.command(&["replay", "--case", "c", "--seal", "off", "--pack", pack]);
    run(replay.args(take.client())).exits(0);
    take
}

/// The variables that name a store, and let parity in.
type StoreVariables = Vec<(&'static str, String)>;

/// The folder `stored`, as a store.
fn folder_store(room: &Room) -> StoreVariables {
    let uri = format!("file://{}", room.path("stored").display());
    vec![("PARITY_EXPORT_URI", uri)]
}

fn pack_command(room: &Room, store: &StoreVariables, args: &[&str]) -> Command {
    let mut command = room.command(&["pack"]);
    command.args(args).envs(store.clone());
    command
}

fn pack(room: &Room, store: &StoreVariables, args: &[&str]) -> Ran {
    run(&mut pack_command(room, store, args))
}

/// Which take a store holds. It must be possible to pull it, and to replay it.
#[track_caller]
fn take_stored(room: &Room, store: &StoreVariables) -> Take {
    remove(room, "pulled");
    pack(room, store, &["pull", "pulled"]).exits(0);
    take_in(room, "pulled")
}

fn remove(room: &Room, folder: &str) {
    if room.path(folder).exists() {
        std::fs::remove_dir_all(room.path(folder)).unwrap();
    }
}

/// Makes the folder `to` a copy of the folder `from`.
fn copy(room: &Room, from: &str, to: &str) {
    remove(room, to);
    for (name, content) in files(&room.path(from)) {
        room.write(&format!("{to}/{name}"), content);
    }
}

/// A room with the pack `old`, and the pack `new`, in which that recording has been replaced.
fn room_with_takes() -> Room {
    let room = Room::new();
    record_take(&room, "old", Take::Old);
    copy(&room, "old", "new");
    record_take(&room, "new", Take::New);
    room
}

/// The same command, run by another program such as strace.
fn under(wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped.args(&wrapper[1..]);
    wrapped.arg(command.get_program()).args(command.get_args());
    wrapped.current_dir(command.get_current_dir().unwrap());
    wrapped.env_clear();
    for (name, value) in command.get_envs() {
        wrapped.env(name, value.unwrap());
    }
    wrapped
}
