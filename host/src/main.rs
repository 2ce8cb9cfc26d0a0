//! The `parity` binary. All of it is in the library, under `cli`.

fn main() -> std::process::ExitCode {
    parity_harness::cli::main()
}
