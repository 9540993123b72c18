//! From bytes to counted pages, through `hotpages replay`.

mod bad_input;
mod files;
mod limits;
mod mapping;
mod pages;
mod records;
mod replay;
mod state_limits;
