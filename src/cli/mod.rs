//! Arguments in, exit status out.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
