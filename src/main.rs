mod allocator;

const ROLE_SESSION_NAME: &str = "AWS_ROLE_SESSION_NAME";

fn main() {
    allocator::save_memory();
    // Left alone, AWS's library names each role session after the time, and MSK refuses to renew a login
    // under another name.
    if cfg!(feature = "aws-msk-iam") && std::env::var_os(ROLE_SESSION_NAME).is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(ROLE_SESSION_NAME, "hotpages") };
    }
    hotpages::main(allocator::save_time)
}
