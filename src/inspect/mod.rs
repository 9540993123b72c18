//! Measures an input's format, rate and disorder, and advises on settings.

mod advice;
mod choices;
mod copies;
mod disorder;
mod inspection;
mod report;
mod sample;

pub use advice::starting_configuration;
pub use inspection::Inspection;
