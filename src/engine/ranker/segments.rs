//! A table that a snapshot can share.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

const SEGMENT: usize = 256;

/// A clone costs one pointer for many values, and a write copies only the segment that it is in.
#[derive(Clone, Debug, Default)]
pub struct Segments<T>(Vec<Arc<Vec<T>>>);

impl<T: Clone> Segments<T> {
    pub fn get(&self, index: usize) -> &T {
        &self.0[index / SEGMENT][index % SEGMENT]
    }

    pub fn get_mut(&mut self, index: usize) -> &mut T {
        &mut own(&mut self.0[index / SEGMENT])[index % SEGMENT]
    }

    pub fn push(&mut self, value: T) {
        match self.0.last_mut().filter(|last| last.len() < SEGMENT) {
            Some(last) => own(last).push(value),
            None => self.0.push(Arc::new(vec![value])),
        }
    }

    /// Lets go of each as it is taken.
    pub fn into_segments(self) -> impl Iterator<Item = Vec<T>> {
        self.0.into_iter().map(Arc::unwrap_or_clone)
    }
}

/// `Arc::make_mut` without its locked instruction, which would wait for the cache misses of all earlier writes.
fn own<T: Clone>(segment: &mut Arc<Vec<T>>) -> &mut Vec<T> {
    if Arc::strong_count(segment) > 1 {
        return Arc::make_mut(segment);
    }
    fence(Ordering::Acquire);
    // SAFETY: this is the only handle, since none is weak, and the fence follows the last use of the others.
    unsafe { &mut *Arc::as_ptr(segment).cast_mut() }
}
