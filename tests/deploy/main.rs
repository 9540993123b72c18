//! The deployment files, the monitoring and the live page, against the real programs that use them.
//!
//! `.ci/install-deploy-tools` installs those, and `cargo test --test deploy` runs this.

#[path = "../support/mod.rs"]
pub mod support;

mod browser;
mod chart;
mod compose;
mod image;
mod kubernetes;
mod monitoring;
mod openapi;
mod page;
mod tools;
