//! A hint that lets the cache misses of a loop overlap.

use hashbrown::HashTable;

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

/// For the slots where these hashes are or would go. They lie in falling order; if not, this is only useless.
pub fn prefetch_slots<T>(table: &HashTable<T>, hashes: impl Iterator<Item = u32>) {
    let Some((at, held)) = table.iter_buckets().find_map(|at| Some((at, table.get_bucket(at)?))) else {
        return;
    };
    let (first, mask) = (std::ptr::from_ref(held).wrapping_add(at), table.num_buckets() - 1);
    hashes.for_each(|hash| prefetch(first.wrapping_sub(hash as usize & mask)));
}
