//! Numbered places for fields, which cost nothing until they are filled.

use std::mem::MaybeUninit;

use super::role::Priority;
use super::text::Text;

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub text: Text<'a>,
    pub priority: Priority,
}

/// A record fills few of its slots, and clearing the rest would show in the time per record.
pub struct Slots<'a, const N: usize> {
    /// A bit for each slot that has been written.
    filled: u64,
    slots: [MaybeUninit<Field<'a>>; N],
}

impl<'a, const N: usize> Slots<'a, N> {
    #[inline(always)]
    pub fn new() -> Self {
        const { assert!(N <= u64::BITS as usize) };
        Self { filled: 0, slots: [const { MaybeUninit::uninit() }; N] }
    }

    #[inline(always)]
    pub fn filled(&self) -> u64 {
        self.filled
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&Field<'a>> {
        let slot = self.slots.get(index).filter(|_| self.filled & 1 << index != 0)?;
        // SAFETY: only `offer` sets a bit, after writing its slot.
        Some(unsafe { slot.assume_init_ref() })
    }

    /// Of equal priorities the last counts, as is usual for repeated JSON keys.
    #[inline(always)]
    pub fn offer(&mut self, index: usize, field: Field<'a>) {
        if self.get(index).is_none_or(|held| field.priority <= held.priority) {
            self.slots[index].write(field);
            self.filled |= 1 << index;
        }
    }

    /// Empties the slots that have a bit in `slots`.
    #[inline(always)]
    pub fn clear(&mut self, slots: u64) {
        self.filled &= !slots;
    }
}
