//! One counter and one log line for each step of capture and export.
//!
//! Their labels come from closed lists, so nothing that was captured can reach them.

use std::io::Write;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

const LABEL_NAMES: [&str; 3] = ["stage", "outcome", "reason_class"];

/// The series that exist from the start. Each column is also the list of the values that its label may have.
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

/// Each label's name with its value.
type Labels = [(&'static str, &'static str); 3];

/// Counts and logs the steps of capture. Clones share the counts.
#[derive(Clone)]
pub struct Telemetry {
    is_dev: bool,
    counts: Family<Labels, Counter>,
}

impl Telemetry {
    pub(super) fn new(is_dev: bool) -> Self {
        let counts = Family::<Labels, Counter>::default();
        for series in SERIES {
            counts.get_or_create(&labels_for(series)).inc_by(0);
        }
        Self { is_dev, counts }
    }

    /// Counts and logs a step, if `PARITY_STAGE` is `dev`. A value that is not in the format's lists becomes `other`.
    pub fn emit(&self, stage: &str, outcome: &str, reason_class: &str) {
        if !self.is_dev {
            return;
        }
        let labels = labels_for([stage, outcome, reason_class]);
        self.counts.get_or_create(&labels).inc();

        let pairs = labels.map(|(name, value)| format!("{name}={value}"));
        log(&format!("parity_pack_capture_event {}", pairs.join(" ")));
    }

    /// The counter, in the OpenMetrics text format.
    pub fn metrics(&self) -> String {
        let mut registry = Registry::default();
        registry.register(
            "omi_parity_pack_capture_events",
            "Steps of capture, by outcome",
            self.counts.clone(),
        );

        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any write");
        text
    }
}

/// Names the three values, and puts `other` in place of one that its column lacks.
fn labels_for(values: [&str; 3]) -> Labels {
    std::array::from_fn(|column| {
        let mut allowed = SERIES.iter().map(|series| series[column]);
        let value = allowed.find(|known| *known == values[column]);
        (LABEL_NAMES[column], value.unwrap_or("other"))
    })
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when stderr is closed or full.
pub fn log(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
