//! What a value must look like to play the role that its name suggests.

use memchr::memmem;

use super::role::Priority;
use super::site::{is_absolute, is_address, is_host, is_link};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Any,
    AbsoluteUrl,
    /// A URL with a host, and perhaps without a scheme.
    Link,
    /// As in `#/inbox`, and not a digest.
    Fragment,
    /// Not a duration, which some logs have in `time`.
    Instant,
    Method,
    Status,
    HostName,
    /// An address or a host name.
    Peer,
    /// Not the name of a CloudFront distribution.
    Site,
    /// Not a marker such as `$direct`.
    Referrer,
    /// Not zeros, and not false.
    Yes,
    No,
    /// A source of Cloudflare's requests that is no visitor.
    Internal,
}

impl Form {
    /// The value's priority, if it fits at all. A doubtful one only counts if there is no other.
    #[inline(always)]
    pub fn weigh(self, value: &[u8], priority: Priority) -> Option<Priority> {
        match self {
            Self::Any => Some(priority),
            Self::Instant => Some(if is_duration(value) { Priority::LAST } else { priority }),
            _ => self.weigh_rare(value, priority),
        }
    }

    fn weigh_rare(self, value: &[u8], priority: Priority) -> Option<Priority> {
        let is_no = || value.iter().all(|&byte| byte == b'0') || value.eq_ignore_ascii_case(b"false");
        let fits = match self {
            Self::Site if memmem::find(value, b".cloudfront.").is_some() => return Some(Priority::LAST),
            Self::Any | Self::Instant | Self::Site => true,
            Self::AbsoluteUrl => is_absolute(value),
            Self::Link => is_link(value),
            Self::Fragment => value.starts_with(b"#"),
            Self::Method if is_standard_method(value) => true,
            Self::Method if METHODS.iter().any(|method| method.eq_ignore_ascii_case(value)) => true,
            Self::Method => {
                value.len() >= 3 && value.iter().all(|it| matches!(it, b'A'..=b'Z' | b'-' | b'_'))
            }
            Self::Status => status(value).is_some(),
            Self::HostName => is_host(value),
            Self::Peer => is_address(value) || is_host(value),
            Self::Referrer => !value.starts_with(b"$"),
            Self::Yes => !is_no(),
            Self::No => is_no(),
            Self::Internal => !matches!(value, b"eyeball" | b"orangeToOrange" | b"unknown"),
        };
        fits.then_some(priority)
    }
}

#[inline(always)]
fn is_duration(time: &[u8]) -> bool {
    matches!(time, [b'0', b'.', ..]) || (time.len() < 9 && !time.contains(&b':'))
}

const METHODS: [&[u8]; 10] =
    [b"GET", b"POST", b"HEAD", b"PUT", b"DELETE", b"OPTIONS", b"PATCH", b"TRACE", b"CONNECT", b"PROPFIND"];

pub fn is_standard_method(word: &[u8]) -> bool {
    METHODS.contains(&word)
}

#[inline]
pub fn status(value: &[u8]) -> Option<u16> {
    match *value {
        [a, b, c] | [a, b, c, b' ' | b'.', ..] if [a, b, c].iter().all(u8::is_ascii_digit) => {
            Some([a, b, c].iter().fold(0, |status, digit| status * 10 + u16::from(digit - b'0')))
        }
        // No response was sent.
        [b'0'] | [b'-', b'1'] => Some(0),
        _ => None,
    }
}
