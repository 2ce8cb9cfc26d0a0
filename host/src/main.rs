//! The `parity` binary. All of it is in the library, under `cli`.

/// The built-ins' native code, which `scripts/dist` writes before it links the binary of a package.
#[cfg(precompiled)]
static PRECOMPILED: include_dir::Dir<'_> =
    include_dir::include_dir!("$CARGO_MANIFEST_DIR/target/precompiled");

fn main() -> std::process::ExitCode {
    #[cfg(precompiled)]
    parity_harness::cli::enable_precompiled(&PRECOMPILED);
    parity_harness::cli::main()
}
