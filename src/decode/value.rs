//! What a value stands for: nothing, nobody, or a number.

use super::block;
use super::layout::Layout;

/// How databases write a missing cell. JSON has a `null` of its own, so there these are text.
pub fn is_null(cell: &[u8]) -> bool {
    matches!(cell, br"\N" | br"\\N") || cell.eq_ignore_ascii_case(b"null")
}

/// What scripts and databases send as the ID of everybody whom they do not know.
#[rustfmt::skip]
const PLACEHOLDERS: &[&str] = &[
    "undefined", "null", "(null)", "nil", "<nil>", "none", "nan", "n/a", "na", r"\N", "true", "false",
    "[object Object]", "{}", "[]", "anonymous", "anonymousUser", "anon", "guest", "unknown", "(not set)",
    "not_authenticated", "$posthog_cookieless",
];

/// Whether an ID tells nobody apart. So it is with a blank one, and one of zeros.
pub fn is_placeholder(id: &[u8]) -> bool {
    // Nearly every real ID has such a digit near its start.
    if block::find_by(id, 0, |block| block.within(b'1', b'9')).is_some() {
        return id == b"-1";
    }
    id.iter().all(|byte| matches!(byte, b'0' | b'-' | b'.' | b' '))
        || PLACEHOLDERS.iter().any(|known| id.trim_ascii().eq_ignore_ascii_case(known.as_bytes()))
}

/// A number as a program or a spreadsheet writes it, such as `27.5`, `27,5` or `1.234,5`. It counts in
/// `unclear` if it may be a thousand times as much.
pub fn number(value: &[u8], layout: Layout, unclear: &mut u64) -> Option<f64> {
    let (text, has_semicolons) = (std::str::from_utf8(value).ok()?.trim(), layout == Layout::SemicolonCsv);
    let plain = text.parse().ok().filter(|_| !(has_semicolons && text.contains('.')));
    plain.or_else(|| formatted_number(text, has_semicolons, unclear))
}

/// The last mark is the decimal one, unless it repeats. Semicolons between cells say that it is the comma.
fn formatted_number(text: &str, has_semicolons: bool, unclear: &mut u64) -> Option<f64> {
    let point = text.rfind([',', '.']).filter(|&at| !text[..at].contains(&text[at..=at]));
    let (whole, fraction) = point.map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
    let groups = Vec::from_iter(whole.split([',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}']));
    groups[1..].iter().all(|group| group.len() == 3).then_some(())?;
    let number = format!("{}.{fraction}", groups.concat()).parse().ok()?;
    let may_be_thousands = (1.0..1000.0).contains(&number) && fraction.len() == 3;
    *unclear += u64::from(may_be_thousands && text.contains(',') != has_semicolons);
    Some(number).filter(|_| has_semicolons || !may_be_thousands)
}
