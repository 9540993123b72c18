//! The binary's allocator, and how it trades memory for speed.

use std::ffi::c_long;

use mimalloc::{MiMalloc, option_set, sys};

/// It stands in for `malloc` too. librdkafka allocates each record on one thread and frees it on another,
/// which is slow with the C library's allocator.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Freed memory stays with the process for up to four times this long. With the default, a snapshot's
/// garbage adds to the peak.
const PURGE_DELAY_MILLIS: c_long = 100;
/// Larger blocks go back at once. A ranker's tables of visitors all outgrow theirs at about the same time.
const KEPT_BLOCK_KIBIBYTES: c_long = 2 << 10;
/// How much address space it takes at a time. The default gigabyte does not fit a small `ulimit`.
const ARENA_KIBIBYTES: c_long = 32 << 10;

pub fn save_memory() {
    option_set(sys::mi_option_purge_delay, PURGE_DELAY_MILLIS);
    option_set(sys::mi_option_arena_purge_immediate_size, KEPT_BLOCK_KIBIBYTES);
    option_set(sys::mi_option_arena_reserve, ARENA_KIBIBYTES);
    // Each thread would hold a huge page for each size of block that it has used.
    #[cfg(target_os = "linux")]
    // SAFETY: it takes numbers, and only changes how this process's memory is backed.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64)
    };
}

/// For a replay, whose next seal can use the large blocks of the last.
pub fn save_time() {
    option_set(sys::mi_option_arena_purge_immediate_size, c_long::from(i32::MAX));
}
