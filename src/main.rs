//! The `poolcast` command.

fn main() -> std::process::ExitCode {
    poolcast::cli::main()
}
