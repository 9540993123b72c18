//! JSON. `scan` validates it, `collect` takes the fields, and `skeleton` is a shortcut for both.

mod children;
mod collect;
mod scan;
mod skeleton;

pub use children::{Child, Children, children, is_array_of_records, is_valid, path_of, whole_string};
pub use collect::Collector;
pub use scan::ValueType;
pub use skeleton::Skeletons;
