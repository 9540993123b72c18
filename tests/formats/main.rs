//! From bytes to counted pages, through `hotpages replay`.

mod avro_files;
mod bad_input;
mod batches;
mod events;
mod files;
mod ids;
mod limits;
mod mapping;
mod pages;
mod records;
mod replay;
mod round_trips;
mod several;
mod state_limits;
mod times;
mod urls;
mod values;
