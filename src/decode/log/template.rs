//! Lines laid out by an nginx `log_format` string.

use std::str::FromStr;

use memchr::memmem;

use super::line::is_escaped;
use crate::decode::block::find_by;
use crate::decode::escape::Escape;
use crate::decode::fault::{Fault, Result};
use crate::decode::form;
use crate::decode::text::Text;

#[derive(Clone, Debug)]
pub struct Template {
    start: String,
    variables: Vec<Variable>,
    escape: Escape,
}

#[derive(Clone, Debug)]
struct Variable {
    name: String,
    syntax: Syntax,
    /// The text between it and the next.
    after: Vec<u8>,
}

/// Some values hold spaces, which may also be what follows them. Others show whether the line fits.
#[derive(Clone, Copy, Debug)]
enum Syntax {
    LocalTime,
    Request,
    Status,
    /// Such as `192.0.2.1, 192.0.2.2`.
    List,
    Other,
}

/// From the format alone, or from the whole directive as it stands in `nginx.conf`.
impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (format, escape) = match text.trim().strip_prefix("log_format ") {
            Some(directive) => join_directive(directive)?,
            None => (text.trim().to_owned(), Escape::Log),
        };
        let mut pieces = format.trim().split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        let mut variables = Vec::<Variable>::new();
        for piece in pieces {
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let (mut name, after) = match piece.strip_prefix('{') {
                Some(braced) => braced.split_once('}').ok_or("a ${ has no closing }")?,
                None => piece.split_at(piece.find(|c| !is_name(c)).unwrap_or(piece.len())),
            };
            let joined = variables.last().filter(|last| last.after.is_empty()).map(|last| &*last.name);
            match (joined, name) {
                (_, "") => return Err("a $ has no variable name after it".into()),
                (Some("uri" | "document_uri"), "is_args")
                | (Some("request_uri"), "args" | "query_string") => {
                    variables.pop();
                    name = "request_uri";
                }
                // A URL's slash shows where the host before it ends.
                (None, _) | (_, "request_uri" | "uri") => {}
                (Some(before), _) => return Err(format!("nothing separates ${before} from ${name}")),
            }
            let syntax = match name {
                "time_local" => Syntax::LocalTime,
                "request" => Syntax::Request,
                "status" => Syntax::Status,
                _ if name.ends_with("x_forwarded_for") || name.starts_with("upstream_") => Syntax::List,
                _ => Syntax::Other,
            };
            variables.push(Variable { name: name.into(), syntax, after: after.into() });
        }
        if variables.is_empty() {
            return Err("it has no $variable; use single quotes so that the shell leaves them alone".into());
        }
        Ok(Self { start, variables, escape })
    }
}

/// Joins the strings of `NAME [escape=...] 'STRING'...;`.
fn join_directive(directive: &str) -> Result<(String, Escape), String> {
    let first = directive.find(['\'', '"']).ok_or("the directive has no quoted string")?;
    let escape = match directive[..first].split_whitespace().nth(1) {
        Some("escape=json") => Escape::Json,
        Some("escape=none") => Escape::None,
        _ => Escape::Log,
    };
    let (mut format, mut quote) = (String::new(), None);
    let mut characters = directive[first..].chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (None, _) => {}
            (Some(open), _) if open == character => quote = None,
            (Some(_), '\\') => format.extend(characters.next().map(|c| if c == 't' { '\t' } else { c })),
            (Some(_), _) => format.push(character),
        }
    }
    if quote.is_some() { Err("a quote is not closed".into()) } else { Ok((format, escape)) }
}

impl Template {
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|variable| variable.name.as_str())
    }

    /// Gives `take` each variable's place and value. Text after the template's end is allowed, so that a field
    /// appended later does no harm.
    pub fn read<'a>(&self, line: &'a [u8], mut take: impl FnMut(usize, Text<'a>)) -> Result<()> {
        let mut rest = line.strip_prefix(self.start.as_bytes()).ok_or(Fault::TemplateMismatch)?;
        for (index, variable) in self.variables.iter().enumerate() {
            let end = match variable.after[..] {
                [] if index + 1 == self.variables.len() => Some(rest.len()),
                [] => rest.iter().position(|&byte| byte == b'/'),
                _ => self.value_end(variable, rest),
            };
            let (raw, after) = rest.split_at(end.ok_or(Fault::TemplateMismatch)?);
            if matches!(variable.syntax, Syntax::Status) && raw != b"-" && form::status(raw).is_none() {
                return Err(Fault::TemplateMismatch);
            }
            take(index, Text { raw, escape: self.escape });
            rest = &after[variable.after.len()..];
        }
        Ok(())
    }

    fn value_end(&self, variable: &Variable, rest: &[u8]) -> Option<usize> {
        let first = variable.after[0];
        let from = match variable.syntax {
            Syntax::LocalTime => "05/Mar/2024:10:00:01 +0000".len(),
            Syntax::Request if first == b' ' => memmem::find(rest, b" HTTP/").map_or(0, |at| at + 1),
            _ => 0,
        };
        let is_inside = |at: usize| match (first, variable.syntax) {
            (b'"', _) => self.escape != Escape::None && is_escaped(rest, at),
            (b' ', Syntax::List) => rest[..at].ends_with(b","),
            _ => false,
        };
        let next = |from| find_by(rest, from, |block| block.equal_to(first));
        let mut candidates = std::iter::successors(next(from), |at| next(at + 1));
        candidates.find(|&at| rest[at..].starts_with(&variable.after) && !is_inside(at))
    }
}
