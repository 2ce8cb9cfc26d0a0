//! `parity new`: writes a starter project for a component, and says how to build and try it.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::components::scaffold;

#[derive(clap::Args)]
pub struct Args {
    /// What the component is
    #[arg(value_parser = ["scenario", "redactor", "provider"])]
    kind: String,
    /// The name of the new folder, and of the component that `make` builds in it
    name: String,
    /// Redactors and providers are scaffolded only in Rust
    #[arg(long, default_value = "rust", value_parser = ["rust", "python", "js"])]
    lang: String,
}

pub fn main(Args { kind, name, lang }: Args) -> Result<ExitCode> {
    scaffold::create(Path::new("."), &kind, &lang, &name)?;

    let source = match lang.as_str() {
        "python" => "scenario.py",
        "js" => "scenario.js",
        _ => "src/lib.rs",
    };
    let command_to_try = match kind.as_str() {
        "scenario" => format!("parity run {name} --scenarios {name}"),
        "provider" => format!("parity serve --providers {name}"),
        _ => format!(
            "echo '{{\"password\": \"hunter2\"}}' | parity redact --redactor {name}/{name}.wasm"
        ),
    };

    say!(
        "Made {name}; the {kind} is in {name}/{source}. To build it and try it:\n\n  make -C {name}\n  {command_to_try}"
    )?;
    Ok(ExitCode::SUCCESS)
}
