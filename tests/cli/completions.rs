//! `parity completions`

use std::process::Command;

use crate::support::{Room, run};

/// What bash offers when Tab is pressed at the end of the line.
fn offers(line: &str) -> Vec<String> {
    let room = Room::new();
    let script = room.write(
        "script",
        &room.parity(&["completions", "bash"]).exits(0).stdout,
    );
    let press_tab = r#"
        source "$0"
        [[ $(complete -p parity) =~ -F\ ([^ ]+) ]] || exit 1
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "${BASH_REMATCH[1]}" parity "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\n' "${COMPREPLY[@]}""#;
    let ran = run(Command::new("bash")
        .args(["-c", press_tab])
        .arg(script)
        .args(line.split(' ')));
    assert_eq!(ran.exits(0).stderr, "");
    ran.stdout.split_whitespace().map(String::from).collect()
}

#[test]
fn bash_completes_commands_flags_and_values() {
    assert_eq!(offers("parity re"), ["record", "replay", "redact"]);
    assert_eq!(offers("parity --v"), ["--version"]);
    assert_eq!(offers("parity pack ve"), ["verify"]);
    assert_eq!(offers("parity pack gold --wr"), ["--write-gold"]);
    assert_eq!(offers("parity run claw --sh"), ["--shard"]);
    assert_eq!(offers("parity run --seal "), ["auto", "on", "off"]);
    assert_eq!(offers("parity new sc"), ["scenario"]);
}

#[test]
fn no_shell_is_told_of_what_is_hidden() {
    let room = Room::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let ran = room.parity(&["completions", shell]);
        ran.exits(0).prints("write-gold");
        for hidden in ["__supervise", "__compile", "verdict"] {
            assert!(!ran.stdout.contains(hidden), "{shell} would offer {hidden}");
        }
    }
    room.parity(&["completions", "csh"]).exits(2).warns("bash");
}

#[test]
fn the_folders_defaults_are_not_read() {
    let room = Room::new();
    let plain = room.parity(&["completions", "zsh"]).stdout;
    for defaults in ["scenarios = 'mine'", "not TOML"] {
        room.write("parity.toml", defaults);
        assert_eq!(room.parity(&["completions", "zsh"]).exits(0).stdout, plain);
    }
}
