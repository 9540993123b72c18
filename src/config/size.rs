//! A size in bytes, as a setting spells it.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes =
            parse_size::parse_size(text.trim()).ok().filter(|bytes| (1..10_u64.pow(15)).contains(bytes));
        bytes.map(Self).ok_or_else(|| format!("{text:?} is not a size such as 512MiB or 2GB"))
    }
}

/// Rounded up, so that a size that is needed reads back as enough.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..0x10_0000 => write!(f, "{bytes}B"),
            bytes @ ..0x4000_0000 => write!(f, "{}MiB", bytes.div_ceil(1 << 20)),
            bytes => write!(f, "{}GiB", (bytes as f64 * 10.0 / f64::from(1 << 30)).ceil() / 10.0),
        }
    }
}
