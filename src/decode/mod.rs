//! Bytes to a page view.
