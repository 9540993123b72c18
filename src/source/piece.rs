//! What the two ways of cutting text, by lines and by brackets, have in common.

/// What a text starts with, and its length. Those that are lines do not count their terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Line(usize),
    /// A line that is a title, a comment or a repeated header.
    Remark(usize),
    /// A line that changes how the next ones are read.
    Header(usize),
    /// A record that may span lines or share one.
    Record(usize),
    /// White space or punctuation.
    Gap(usize),
    Unfinished,
}
