//! How fast a request is fingerprinted through the sandbox, and how the time grows with its size.
//!
//! `cargo bench --bench fingerprint` exits with 1 if a target is missed. Times are the process's CPU time.

use std::process::ExitCode;
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use parity_harness::canonical::Json;
use parity_harness::redact::{Choice, RedactError, Redactor};

const REQUEST: &str = include_str!("../data/v0-vectors/bench_request.json");
const DIGEST: &str = "9fe4290d7719d278964c528bfa9b1b3f10505c63b31f131611320cd1fd9d99eb";
/// Five times the rate of the Python original, which also starts from a parsed request.
const TARGET_MB_PER_S: f64 = 5.0 * 15.2;
/// For ten times the input.
const TARGET_GROWTH: f64 = 12.0;
const ROUNDS: usize = 15;
const SMALL_BYTES: usize = 100_000;

/// Each is repeated to make one string in which some rule keeps nearly matching, or matches throughout.
const ADVERSARIAL: [&str; 12] = [
    "1",
    "1 x",
    "1-",
    "+1(",
    "a",
    "a.",
    "a@",
    "a@b.c ",
    "http://",
    "http://a?b ",
    "中٣",
    "token=\"\\",
];

/// Seconds for one fingerprint, over a batch.
async fn time<T>(batch: u32, fingerprint: impl AsyncFn() -> Result<T, RedactError>) -> f64 {
    let now = || Duration::from(clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).unwrap());
    let start = now();
    for _ in 0..batch {
        fingerprint().await.unwrap();
    }
    ((now() - start) / batch).as_secs_f64()
}

async fn median(measure: impl AsyncFn() -> f64) -> f64 {
    let mut all = Vec::new();
    for _ in 0..ROUNDS {
        all.push(measure().await);
    }
    all.sort_by(f64::total_cmp);
    all[ROUNDS / 2]
}

fn inputs(request: &Json, scale: usize) -> Vec<(String, Json)> {
    let bytes = SMALL_BYTES * scale;
    let members =
        (0..bytes / 20).map(|index| (format!("apiName{index:07}").into(), Json::Float(0.5)));
    let mut inputs = vec![
        (
            "the request".into(),
            std::iter::repeat_n(request.clone(), scale).collect(),
        ),
        ("many members".into(), Json::Object(members.collect())),
    ];
    inputs.extend(ADVERSARIAL.map(|unit| {
        (
            format!("{unit:?}"),
            (unit.repeat(bytes / unit.len()) + "x@").into(),
        )
    }));
    inputs
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let request: Json = REQUEST.parse().unwrap();
    let mut met = true;
    let mut judge = |holds: bool| {
        met &= holds;
        if holds { "" } else { "  MISSED" }
    };
    println!(
        "host profile: {}",
        if cfg!(debug_assertions) {
            "dev"
        } else {
            "release"
        }
    );
    for name in ["v0", "strict"] {
        let redactor = Redactor::load(&Choice::named(name)).await.unwrap();
        assert_eq!(
            redactor.fingerprint(&request).await.unwrap().digest == DIGEST,
            name == "v0"
        );
        let rate = |seconds: f64| REQUEST.len() as f64 / 1e6 / seconds;
        let parsed = rate(
            median(async || time(40, async || redactor.fingerprint(&request).await).await).await,
        );
        println!(
            "{name}: {parsed:.0} MB/s{}",
            judge(parsed >= TARGET_MB_PER_S)
        );
        for ((label, small), (_, large)) in
            inputs(&request, 1).into_iter().zip(inputs(&request, 10))
        {
            let seconds =
                async |batch, input| time(batch, async || redactor.fingerprint(input).await).await;
            // The two sizes take turns, because a shared core changes speed from one moment to the next.
            let growth =
                median(async || seconds(1, &large).await / seconds(10, &small).await).await;
            let ms = seconds(10, &small).await * 1e3;
            let verdict = judge(growth <= TARGET_GROWTH);
            println!(
                "  {label:<16} {ms:7.2} ms, ten times as much takes {growth:4.1} times as long{verdict}"
            );
        }
    }
    if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
