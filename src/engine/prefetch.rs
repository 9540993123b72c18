//! A hint that lets the cache misses of a loop overlap.

/// How many lookups are started together.
pub const LOOK_AHEAD: usize = 32;
/// How far ahead to start a lookup in a table that is far larger than the cache. A burst would only queue.
pub const KEYS_AHEAD: usize = 16;

/// Starts to load what is at this address into the cache, and does not wait for it. Any address will do.
#[inline(always)]
pub fn prefetch<T: ?Sized>(address: *const T) {
    let address = address.cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address)
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch changes nothing, and never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    };
    let _ = address;
}
