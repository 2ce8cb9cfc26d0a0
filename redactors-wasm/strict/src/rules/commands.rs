//! The second algorithm's rule for passwords that only their place gives away: after a command's short flag, in a login
//! with no URL around it, or in a line of `.pgpass`.

use super::needles::{Needles, needles_of};
use super::pairs::value::{self, after_spaces};
use super::scan::{ends_with_word, head, is_word_or_dash, run_end, tail};
use crate::edit::{EMAIL, Edit, Span};
use crate::judge::{self, Bond, Look};
use crate::names::Kind;

/// How many bytes of a command are read.
const REACH: usize = 400;
/// The most bytes of a login before its at sign.
const LONGEST_LOGIN: usize = 160;

/// How a command takes a password after its flag.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// As the next word, or right after the flag.
    Password,
    /// Only right after the flag. The next word is something else.
    Attached,
    /// As the second half of `user:password`, or of `user%password`.
    Login,
    /// As the last of the words that follow.
    LastWord,
    /// As its first word, which it prints into a pipe.
    Printed,
}

struct Command {
    /// How its name starts.
    name: &'static str,
    flags: &'static [&'static str],
    takes: Takes,
}

const fn command(name: &'static str, flags: &'static [&'static str], takes: Takes) -> Command {
    Command { name, flags, takes }
}

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    command("mysql", &["-p"], Takes::Attached),
    command("mariadb", &["-p"], Takes::Attached),
    command("7z", &["-p"], Takes::Attached),
    command("unrar", &["-p"], Takes::Attached),
    command("login ", &["-p"], Takes::Password),
    command("sshpass", &["-p"], Takes::Password),
    command("mongo", &["-p"], Takes::Password),
    command("xfreerdp", &["/p:"], Takes::Attached),
    command("sudo -S", &["<<<"], Takes::Password),
    command("twine", &["-p"], Takes::Password),
    command("cqlsh", &["-p"], Takes::Password),
    command("cypher-shell", &["-p"], Takes::Password),
    command("redis-cli", &["-a"], Takes::Password),
    command("valkey-cli", &["-a"], Takes::Password),
    command("sqlcmd", &["-P"], Takes::Password),
    command("mosquitto_", &["-P"], Takes::Password),
    command("ipmitool", &["-P"], Takes::Password),
    command("zip ", &["-P"], Takes::Password),
    command("unzip ", &["-P"], Takes::Password),
    command("ldap", &["-w"], Takes::Password),
    command("security ", &["-w"], Takes::Password),
    command("ssh-keygen", &["-N", "-P"], Takes::Password),
    command("openssl", &["-k"], Takes::Password),
    command("curl", &["-u", "--user", "-U", "--proxy-user"], Takes::Login),
    command("http ", &["-a"], Takes::Login),
    command("https ", &["-a"], Takes::Login),
    command("lftp", &["-u"], Takes::Login),
    command("smbclient", &["-U"], Takes::Login),
    command("htpasswd", &["-b", "-bc", "-cb", "-nb", "-bB", "-Bb", "-Bbn", "-nbB"], Takes::LastWord),
    command("net use ", &["use"], Takes::LastWord),
    command("net user ", &["user"], Takes::LastWord),
    command("rabbitmqctl", &["add_user", "change_password"], Takes::LastWord),
    command("echo ", &[], Takes::Printed),
];
/// What precedes a login that is written `user/password`.
const ORACLE_HINTS: &[&str] = &[
    "sqlplus ", "oracle", "Oracle", "ORACLE", "expdp ", "impdp ", "rman ", "connect",
];
/// What reads a password from a pipe.
const READERS: &[&str] = &[
    "-stdin",
    "--with-token",
    "chpasswd",
    "sudo -S",
    "secret ",
    "kinit",
];

pub fn find(text: &str, edits: &mut Vec<Edit>) {
    static NAMES: Needles = needles_of!(COMMANDS, command => command.name);

    let mut from = 0;
    while let Some(found) = NAMES.find(text, from) {
        from = found.end;
        let command = COMMANDS
            .iter()
            .find(|command| command.name == &text[found.clone()]);
        let password = match command {
            _ if ends_with_word(&text[..found.start]) => None,
            Some(command) if command.takes == Takes::Printed => in_echo(text, found.end),
            Some(command) => in_command(text, command, found.start),
            None => None,
        };
        edits.extend(password.map(Edit::secret));
    }
    for colon in memchr::memchr_iter(b':', text.as_bytes()) {
        edits.extend(in_pgpass(text, colon).map(Edit::secret));
    }

    let mut passwords = Vec::new();
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        passwords.extend(in_login(text, at));
    }

    // A password and the host after it may have been taken for an address.
    edits.retain(|edit| edit.replacement != EMAIL || !ends_inside(&passwords, &edit.span));
    edits.extend(passwords.into_iter().map(Edit::secret));
}

/// The password in `-pPASSWORD`, which is a string of its own in a list of arguments.
pub fn attached_password(argument: &str) -> Option<Span> {
    let attached = argument.strip_prefix("-p")?;
    let is_secret = is_password(attached, Bond::Near) && !attached.contains(['/', '=']);
    is_secret.then_some("-p".len()..argument.len())
}

/// Whether one of these sorted passwords ends inside the span.
fn ends_inside(passwords: &[Span], span: &Span) -> bool {
    let first = passwords.partition_point(|password| password.end < span.start);
    passwords
        .get(first)
        .is_some_and(|password| password.end < span.end)
}

fn is_password(value: &str, bond: Bond) -> bool {
    judge::is_secret("password", Kind::Secret, value, bond)
}

/// The words of the command that starts at `start`, without their quotes.
fn words(text: &str, mut start: usize) -> impl Iterator<Item = Span> {
    let text = head(text, start + REACH);
    std::iter::from_fn(move || {
        start = after_spaces(text, start);
        while let Some(continued) = ["\\\n", "\\\r\n"]
            .iter()
            .find(|end| text[start..].starts_with(**end))
        {
            start = after_spaces(text, start + continued.len());
        }
        if start == text.len() || text[start..].starts_with(['\n', '\r', '|', '&', ';', '>']) {
            return None;
        }
        if let Some(quoted) = value::quoted(text, start) {
            start = quoted.end;
            return Some(quoted.inside);
        }
        let first = start;
        start = run_end(text, first, |byte| !byte.is_ascii_whitespace()).max(first + 1);
        Some(first..start)
    })
}

/// The value that a word of a command holds from `start` on, without the quotes or the code that close around it.
fn value_in(text: &str, word: Span) -> Span {
    let text = &text[..word.end];
    match value::quoted(text, word.start) {
        Some(quoted) => quoted.inside,
        None if text[word.clone()].contains(' ') => word,
        None => value::bare(text, word.start),
    }
}

fn in_command(text: &str, command: &Command, start: usize) -> Option<Span> {
    let mut words = words(text, start);
    let argument = loop {
        let word = words.next()?;
        let written = &text[word.clone()];
        // Where the command's name comes again, the search starts anew.
        if word.start > start
            && written.starts_with(command.name.trim_end())
            && !written.contains(['.', ':', '/'])
        {
            return None;
        }
        if command.flags.contains(&written) {
            match command.takes {
                Takes::Attached | Takes::Printed => return None,
                Takes::LastWord => {
                    break words
                        .take_while(|word| !text[word.clone()].starts_with('#'))
                        .filter(|word| !text[word.clone()].starts_with('/'))
                        .last()?;
                }
                Takes::Password | Takes::Login => break words.next()?,
            }
        }
        let is_attached = |flag: &&&str| {
            written.starts_with(**flag)
                && (flag.len() == 2
                    || flag.ends_with(':')
                    || written[flag.len()..].starts_with('='))
        };
        if let Some(flag) = command
            .flags
            .iter()
            .find(is_attached)
            .filter(|_| command.takes != Takes::LastWord)
        {
            let rest = written[flag.len()..].trim_start_matches('=');
            break word.end - rest.len()..word.end;
        }
    };

    let argument = value_in(text, argument);
    if command.takes == Takes::Login {
        return password_of_login(text, argument);
    }
    // `docker run mysql -p 3306:3306` maps a port.
    let value = &text[argument.clone()];
    let is_port = value
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
    let is_attached = !text[..argument.start].ends_with([' ', '"', '\'']);
    let is_unsure =
        command.takes == Takes::LastWord || (is_attached && command.takes == Takes::Password);
    let bond = if is_unsure { Bond::Near } else { Bond::Literal };
    (!is_port && !value.starts_with('-') && is_password(value, bond)).then_some(argument)
}

/// The password of `user:password`. With no password it is the user, which some APIs take as their key.
fn password_of_login(text: &str, login: Span) -> Option<Span> {
    let Some(offset) = text[login.clone()].find([':', '%', ',']) else {
        let is_key =
            text[login.end..].starts_with(':') && is_password(&text[login.clone()], Bond::Literal);
        return is_key.then_some(login);
    };
    let user = login.start..login.start + offset;
    let password = user.end + 1..login.end;
    if is_password(&text[password.clone()], Bond::Literal)
        && judge::look(&text[user.clone()]) < Look::Random
    {
        return Some(password);
    }
    let has_key = judge::look(&text[user]) == Look::Random;
    has_key.then_some(login)
}

/// The password in `echo PASSWORD | docker login --password-stdin`.
fn in_echo(text: &str, start: usize) -> Option<Span> {
    let word = words(text, start).find(|word| !matches!(&text[word.clone()], "-n" | "-e"))?;
    let after = head(&text[word.end..], REACH / 2).trim_start_matches(['"', '\'', ' ']);
    let reader = after.strip_prefix('|')?.lines().next()?;
    if !READERS.iter().any(|sign| reader.contains(sign)) {
        return None;
    }
    if reader.contains("chpasswd") {
        return password_of_login(text, word);
    }
    is_password(&text[word.clone()], Bond::Literal).then_some(word)
}

/// The password in `host:5432:database:user:password`, given where the colon before the port is.
fn in_pgpass(text: &str, colon: usize) -> Option<Span> {
    let start = match text.as_bytes()[colon + 1..] {
        [b'5', b'4', b'3', b'2', b':', ..] => colon + ":5432:".len(),
        [b'*', b':', ..] => colon + ":*:".len(),
        _ => return None,
    };
    let line = head(&text[start..], LONGEST_LOGIN)
        .split(char::is_whitespace)
        .next()?;
    let password = line.splitn(3, ':').nth(2)?;
    let end = start + line.len();
    is_password(password, Bond::Near).then(|| end - password.len()..end)
}

/// The password in `user:password@tcp(host)` or `user/password@host`, given where the at sign is.
fn in_login(text: &str, at_sign: usize) -> Option<Span> {
    let near = tail(&text[..at_sign], LONGEST_LOGIN);
    let host = &text[at_sign + 1..];
    // Only before these is it sure that an earlier at sign is part of the password.
    let is_socket = host.starts_with("tcp(") || host.starts_with("unix(");
    let precedes_login = |c| " \t\n\"'`=(".contains(c) || (c == '@' && !is_socket);
    let login = near
        .rsplit(precedes_login)
        .next()
        .filter(|login| login.contains([':', '/']))?;
    let has_host = host.starts_with("//")
        || host
            .bytes()
            .next()
            .is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'(');
    if !has_host
        || login.contains("://")
        || login.starts_with("mailto:")
        || host.starts_with("sha256:")
    {
        return None;
    }

    let is_oracle = login.contains('/') && ORACLE_HINTS.iter().any(|hint| near.contains(hint));
    let (user, password) = if is_oracle {
        login.split_once('/')?
    } else {
        login.split_once(':')?
    };
    let is_in_user = |byte: u8| is_word_or_dash(byte) || byte == b'.';
    // In `16:23:52!ana@host` the colon is that of a time.
    let is_time = user.ends_with(|c: char| c.is_ascii_digit()) && password.get(2..3) == Some(":");
    let is_user = is_oracle || (user.bytes().all(is_in_user) && !is_time);
    let bond = if is_socket { Bond::Literal } else { Bond::Near };
    (is_user && is_password(password, bond)).then(|| at_sign - password.len()..at_sign)
}
