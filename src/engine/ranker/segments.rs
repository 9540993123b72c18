//! A table that a snapshot can share.

use std::sync::Arc;

const SEGMENT: usize = 256;

/// A clone costs one pointer for many values, and a write copies only the segment that it is in.
#[derive(Clone, Debug, Default)]
pub struct Segments<T>(Vec<Arc<Vec<T>>>);

impl<T: Clone> Segments<T> {
    #[inline]
    pub fn get(&self, index: usize) -> &T {
        &self.0[index / SEGMENT][index % SEGMENT]
    }

    #[inline]
    pub fn get_mut(&mut self, index: usize) -> &mut T {
        &mut Arc::make_mut(&mut self.0[index / SEGMENT])[index % SEGMENT]
    }

    pub fn push(&mut self, value: T) {
        match self.0.last_mut().filter(|last| last.len() < SEGMENT) {
            Some(last) => Arc::make_mut(last).push(value),
            None => self.0.push(Arc::new(vec![value])),
        }
    }

    /// Lets go of each as it is taken.
    pub fn into_segments(self) -> impl Iterator<Item = Vec<T>> {
        self.0.into_iter().map(Arc::unwrap_or_clone)
    }
}
