//! The flags that ask for faults, pacing and variants.

use anyhow::{Result, ensure};
use clap::Args;

use crate::delivery::{Conditions, Variants, fault, pacing};
use crate::model::{Fault, Pacing};

#[derive(Args)]
#[command(next_help_heading = "Faults and pacing")]
pub struct ConditionFlags {
    /// A status, error-event, cut, early-end, stall or malformed, with options: 429,retry-after=2,on=1 or
    /// cut,after=3,on=1-2 or stall,for=5s or error-event,status=529 (repeatable)
    #[arg(long, value_name = "FAULT", value_parser = fault::parse)]
    fault: Vec<Fault>,
    /// The wait before the first delta, such as 300ms
    #[arg(long, value_name = "TIME", value_parser = pacing::milliseconds)]
    first_token: Option<u64>,
    /// How fast the deltas follow; a token is four bytes
    #[arg(long, value_name = "N")]
    tokens_per_second: Option<f64>,
    /// Vary each wait by up to this fraction, from 0 to 1
    #[arg(long, value_name = "FRACTION")]
    jitter: Option<f64>,
    #[command(flatten)]
    variants: VariantFlags,
}

#[derive(Args)]
pub struct VariantFlags {
    /// Write streams in another legal way: any of split[=PLACE], crlf, cr, comments, multiline, tiny-deltas,
    /// empty-deltas, pings, unknown-events, usage-only and interleave, joined by commas
    #[arg(long, value_name = "VARIANTS")]
    pub variant: Option<Variants>,
    /// Decides where bytes are split, and the jitter
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
}

impl ConditionFlags {
    pub fn conditions(&self) -> Result<Conditions> {
        Ok(Conditions {
            faults: self.fault.clone(),
            pacing: self.pacing()?,
            variants: self.variants.variant.clone().unwrap_or_default(),
            seed: self.variants.seed,
        })
    }

    fn pacing(&self) -> Result<Option<Pacing>> {
        if self.first_token.is_none() && self.tokens_per_second.is_none() {
            ensure!(
                self.jitter.is_none(),
                "--jitter needs --first-token or --tokens-per-second"
            );
            return Ok(None);
        }
        let pacing = Pacing {
            first_token_ms: self.first_token.unwrap_or(0),
            tokens_per_second: self.tokens_per_second,
            jitter: self.jitter.unwrap_or(0.0),
        };
        pacing::check(&pacing)?;
        Ok(Some(pacing))
    }
}
