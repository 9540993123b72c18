//! Finds all line ends of a buffer in one pass. Starting a search for each line costs more than the search.

/// Calls `take` with the position of each `terminator` in turn, until it returns false.
pub fn for_each(text: &[u8], terminator: u8, mut take: impl FnMut(usize) -> bool) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(text, terminator, take) };
    }
    memchr::memchr_iter(terminator, text).all(&mut take);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(text: &[u8], terminator: u8, mut take: impl FnMut(usize) -> bool) {
    use std::arch::x86_64::*;
    let wanted = _mm256_set1_epi8(terminator as i8);
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [!terminator; 64];
    last[..rest.len()].copy_from_slice(rest);
    for index in 0..=blocks.len() {
        let block = blocks.get(index).unwrap_or(&last);
        let half = |at: usize| {
            // SAFETY: the load reads 32 of the block's 64 bytes, from 0 or 32, at any alignment.
            let bytes = unsafe { _mm256_loadu_si256(block[at..].as_ptr().cast()) };
            u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, wanted)) as u32) << at
        };
        let mut found = half(0) | half(32);
        while found != 0 {
            if !take(index * 64 + found.trailing_zeros() as usize) {
                return;
            }
            found &= found - 1;
        }
    }
}

#[test]
fn finds_what_memchr_finds() {
    let mut rng = fastrand::Rng::with_seed(1);
    for length in 0..300 {
        let (text, mut found) = (Vec::from_iter((0..length).map(|_| rng.u8(5..20))), Vec::new());
        for_each(&text, b'\n', |end| {
            found.push(end);
            found.len() < 15
        });
        assert_eq!(found, Vec::from_iter(memchr::memchr_iter(b'\n', &text).take(15)));
    }
}
