fn main() -> std::process::ExitCode {
    hotpages::main()
}
