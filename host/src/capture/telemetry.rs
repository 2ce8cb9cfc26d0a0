//! One counter and one log line. Their labels come from closed lists, so nothing captured can reach them.

use std::io::Write;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

const LABELS: [&str; 3] = ["stage", "outcome", "reason_class"];

const SERIES: [[&str; 3]; 18] = [
    ["listen", "accepted", "none"],
    ["allowlist", "accepted", "allowed"],
    ["allowlist", "rejected", "capture_disabled"],
    ["allowlist", "rejected", "stage_not_dev"],
    ["allowlist", "rejected", "principal_missing"],
    ["allowlist", "rejected", "allowlist_miss"],
    ["initialize", "succeeded", "none"],
    ["initialize", "failed", "root_invalid"],
    ["initialize", "failed", "internal"],
    ["persist", "succeeded", "none"],
    ["persist", "failed", "internal"],
    ["export", "attempted", "configured"],
    ["export", "succeeded", "none"],
    ["export", "failed", "local_file_missing"],
    ["export", "failed", "upload_error"],
    ["export", "failed", "internal"],
    ["export", "skipped", "target_unconfigured"],
    ["export", "skipped", "root_unconfigured"],
];

/// Clones share the counts.
#[derive(Clone)]
pub struct Telemetry {
    dev: bool,
    counts: Family<[(&'static str, &'static str); 3], Counter>,
}

impl Telemetry {
    pub(super) fn new(dev: bool) -> Self {
        let telemetry = Self {
            dev,
            counts: Family::default(),
        };
        SERIES
            .into_iter()
            .for_each(|series| drop(telemetry.counts.get_or_create(&closed(series))));
        telemetry
    }

    /// Counts and logs, if the stage is `dev`. A value that is not in the lists becomes `other`.
    pub fn emit(&self, stage: &str, outcome: &str, reason_class: &str) {
        if self.dev {
            let labels = closed([stage, outcome, reason_class]);
            self.counts.get_or_create(&labels).inc();
            log(&format!(
                "parity_pack_capture_event {}",
                labels
                    .map(|(name, value)| format!("{name}={value}"))
                    .join(" ")
            ));
        }
    }

    /// The counter, in the OpenMetrics text format.
    pub fn metrics(&self) -> String {
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register(
            "omi_parity_pack_capture_events",
            "Steps of capture, by outcome",
            self.counts.clone(),
        );
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any write");
        text
    }
}

fn closed(values: [&str; 3]) -> [(&'static str, &'static str); 3] {
    std::array::from_fn(|column| {
        let known = SERIES
            .iter()
            .map(|series| series[column])
            .find(|known| *known == values[column]);
        (LABELS[column], known.unwrap_or("other"))
    })
}

/// Unlike `eprintln!`, it does not panic when stderr is closed or full.
pub fn log(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
