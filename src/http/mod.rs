//! The read API, the live page and the probes.
