fn main() {
    hotpages::main()
}
