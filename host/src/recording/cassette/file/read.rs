//! Reads a cassette's file. Whatever is wrong with it is an error that names a line.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::history::History;
use super::{MARK, MAX_BYTES, VERSION, shown, stored_call};
use crate::canonical::Json;
use crate::model::Volatile;
use crate::recording::cassette::NeedsRecording;
use crate::recording::cassette::call::Contents;

/// How the lines start that git puts around a conflict. No line of JSON can.
const CONFLICT_MARKS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];
/// How many levels of the file's own may be around a request.
const ENVELOPE_LEVELS: usize = 8;

#[derive(Deserialize)]
struct Versioned {
    parity_cassette: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outline<'a> {
    #[serde(rename = "parity_cassette")]
    _version: i64,
    redactor: String,
    policy: Option<String>,
    #[serde(default)]
    volatile: Volatile,
    test: Option<String>,
    /// They are parsed one by one, so that each one's line is known.
    #[serde(borrow)]
    calls: Vec<&'a RawValue>,
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Contents>> {
    let Some(bytes) = read_bytes(path)? else {
        return Ok(None);
    };
    let error = match parse(&bytes) {
        Ok(contents) => return Ok(Some(contents)),
        Err(error) => format!("{}, {error:#}", shown(path)),
    };
    ensure!(
        is_marked(&bytes) || bytes.trim_ascii().is_empty(),
        "{error}\n  it is not one of parity's cassettes; `parity import` reads those of vcrpy, and HAR"
    );
    Err(NeedsRecording::because(anyhow!(
        "{error}\n  restore it, or record it again in the mode `all`"
    )))
}

/// Whether the bytes were a cassette, however damaged they are now.
pub(super) fn is_marked(bytes: &[u8]) -> bool {
    let has = |pattern: &str| Regex::new(pattern).expect("it is valid").is_match(bytes);
    has(&format!(r#""{MARK}"\s*:"#)) || (has(r#""redactor"\s*:\s*""#) && has(r#""calls"\s*:\s*\["#))
}

pub(super) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let failed = || format!("cannot read {}", shown(path));
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata.with_context(failed)?,
    };
    ensure!(metadata.is_file(), "{} is not a file", shown(path));
    ensure!(
        metadata.len() <= MAX_BYTES as u64,
        "{} is over {} MiB",
        shown(path),
        MAX_BYTES >> 20
    );
    std::fs::read(path).map(Some).with_context(failed)
}

/// An error starts with its line.
pub(super) fn parse(bytes: &[u8]) -> Result<Contents> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = 1 + line_feeds(&bytes[..error.valid_up_to()]);
        anyhow!("line {line}: it is not UTF-8")
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let is_conflict_mark = |line: &str| CONFLICT_MARKS.iter().any(|mark| line.starts_with(mark));
    if let Some(index) = text.lines().position(is_conflict_mark) {
        bail!("line {}: it has a merge conflict", index + 1);
    }

    match from_text::<Versioned>(text)?.parity_cassette {
        Some(VERSION) => {}
        Some(other) => bail!(
            "line 1: it has the version {other}, which this parity cannot read; upgrade parity"
        ),
        None => bail!("line 1: it has no `{MARK}`"),
    }
    let outline: Outline = from_text(text)?;

    let mut calls = Vec::new();
    let mut history = History::default();
    let mut line = 1;
    let mut counted_to = 0;
    for raw in outline.calls {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        line += line_feeds(&text.as_bytes()[counted_to..start]);
        counted_to = start;

        let json = Json::parse_envelope(raw.get(), ENVELOPE_LEVELS)
            .map_err(|error| anyhow!("line {}: {}", line + error.line - 1, error.problem))?;
        let call = stored_call::from_json(json, line, &mut history);
        calls.push(call.with_context(|| format!("line {line}: the call that starts here"))?);
    }
    Ok(Contents {
        algorithm: outline.redactor,
        policy: outline.policy,
        volatile: outline.volatile,
        test: outline.test,
        calls,
    })
}

fn from_text<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let problem = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(problem, _)| problem);
        anyhow!("line {}: {problem}", error.line())
    })
}

fn line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
