//! The agent's command line, which is a subset of claw's with a few flags of its own.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use reqwest::Url;

use super::permission::Mode;

const SECONDS_IN_A_DAY: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct Args {
    /// What to ask the model
    #[arg(required_unless_present = "acp", value_parser = NonEmptyStringValueParser::new())]
    pub(super) prompt: Option<String>,
    /// Take prompts from an editor on stdin, by the Agent Client Protocol
    #[arg(long, conflicts_with_all = ["prompt", "resume", "save"])]
    pub(super) acp: bool,
    /// A model's name, or sonnet, opus or haiku
    #[arg(long, default_value = "sonnet")]
    model: String,
    /// What tools may do
    #[arg(long, value_name = "MODE", default_value = "read-only")]
    pub(super) permission_mode: Mode,
    /// Print the answer alone, or an account of the whole run
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(super) output_format: Format,
    /// Offer and run only these tools [default: all]
    #[arg(
        long = "allowedTools",
        alias = "allowed-tools",
        value_name = "A,B",
        value_delimiter = ','
    )]
    pub(super) allowed_tools: Option<Vec<String>>,
    /// Continue .claw/sessions/ID.jsonl, and update it unless the mode is read-only
    #[arg(long, value_name = "ID", value_parser = history_id)]
    pub(super) resume: Option<String>,
    /// Save the conversation as .claw/sessions/ID.jsonl, in any mode
    #[arg(long, value_name = "ID", value_parser = history_id)]
    pub(super) save: Option<String>,
    /// Where the Messages API is
    #[arg(long, value_name = "URL", env = "ANTHROPIC_BASE_URL", value_parser = web_url)]
    pub(super) base_url: Url,
    /// The key to send
    #[arg(
        long,
        value_name = "KEY",
        env = "ANTHROPIC_API_KEY",
        hide_env_values = true
    )]
    pub(super) api_key: String,
    /// The folder whose settings.json enables plugins
    #[arg(long, value_name = "DIR", env = "CLAW_CONFIG_HOME")]
    pub(super) config_home: Option<PathBuf>,
    /// Compact the conversation once it has this many tokens
    #[arg(
        long,
        value_name = "TOKENS",
        env = "CLAUDE_CODE_AUTO_COMPACT_INPUT_TOKENS",
        default_value_t = 100_000
    )]
    pub(super) compact_at: u64,
    /// Have the model write the digest of what compaction removes
    #[arg(long)]
    pub(super) summarise: bool,
    /// Retry when the server sends nothing for this long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub(super) idle_timeout: Duration,
    /// Wait at most this long before a retry, whatever retry-after says
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub(super) max_retry_wait: Duration,
    /// Give up after this many model turns
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) max_iterations: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Args {
    /// The model's full name, as it is sent to the API.
    pub(super) fn model(&self) -> &str {
        match self.model.as_str() {
            "sonnet" => "claude-sonnet-4-6",
            "opus" => "claude-opus-4-7",
            "haiku" => "claude-haiku-4-5",
            name => name,
        }
    }
}

/// An id becomes a file's name, so it must not be able to name another folder.
pub(super) fn history_id(text: &str) -> Result<String, &'static str> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    if text.is_empty() || !text.chars().all(is_plain) {
        return Err("use only letters, digits, '-', '_' and '.'");
    }
    Ok(text.to_owned())
}

fn web_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("give a URL that starts with http:// or https://"),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds) if seconds > 0.0 && seconds <= SECONDS_IN_A_DAY => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err("give a number of seconds above 0 and up to 86400"),
    }
}
