//! What a page is.

use std::ops::RangeInclusive;

use clap::ArgAction;

use super::problems::Problems;
use crate::engine::hidden::{Patterns, Syntax};
use crate::flags::{one_of, trimmed};
use crate::view::{Affix, Collapse, OtherEvents, PageRules, Template, agent_patterns};

const DROPS: [(&str, bool); 2] = [("keep", false), ("drop", true)];
const AFFIXES: [(&str, Affix); 3] = [("keep", Affix::Keep), ("drop", Affix::Drop), ("add", Affix::Add)];

/// Empty for any. Clap would take a plain `Vec` for a repeatable setting.
type OrAny<T> = Vec<T>;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "What a page is")]
pub struct PageArgs {
    /// Count only people's successful GETs of pages, without query or fragment. Sets the next eight
    #[arg(long)]
    pages_only: bool,

    /// HTTP methods to count, or any [default: any; with --pages-only: GET]
    #[arg(long, value_name = "METHOD,...", value_parser = or_any(method))]
    methods: Option<OrAny<String>>,

    /// HTTP statuses to count, or any [default: any; with --pages-only: 2xx,304]
    #[arg(long, value_name = "STATUS,...", value_parser = or_any(statuses))]
    statuses: Option<OrAny<RangeInclusive<u16>>>,

    /// Images, scripts, style sheets and downloads [default: keep; with --pages-only: drop]
    #[arg(long, value_name = "keep|drop", value_parser = one_of(DROPS))]
    static_files: Option<bool>,

    /// Crawlers, feed readers, monitors and scripts [default: keep; with --pages-only: drop]
    #[arg(long, value_name = "keep|drop", value_parser = one_of(DROPS))]
    bots: Option<bool>,

    /// Events other than page views; drop counts them only where a --where names them [default: a known tracker's count only where a --where, --key or --sum-field asks; with --pages-only: drop]
    #[arg(long, value_name = "keep|drop", value_parser = one_of(DROPS))]
    other_events: Option<bool>,

    /// The part of a URL from ? [default: keep; with --pages-only: drop]
    #[arg(long, value_name = "keep|drop", value_parser = one_of(DROPS))]
    query: Option<bool>,

    /// The part of a URL from # [default: keep; with --pages-only: drop]
    #[arg(long, value_name = "keep|drop", value_parser = one_of(DROPS))]
    fragment: Option<bool>,

    /// Sessions in a path, such as ;jsessionid=1 [default: keep; with --pages-only: drop]
    #[arg(long, value_name = "keep|drop", value_parser = one_of(DROPS))]
    session_ids: Option<bool>,

    /// Drop the query except for this parameter. Repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = trimmed)]
    keep_parameter: Vec<String>,

    /// Also take a user agent for a bot if this is found in it; implies --bots drop. Repeatable
    #[arg(long, value_name = "REGEX")]
    bot_pattern: Vec<String>,

    /// Never take a user agent for a bot if this is found in it. Repeatable
    #[arg(long, value_name = "REGEX")]
    not_bot_pattern: Vec<String>,

    /// The scheme and host of a URL; add puts https:// and the record's host before a path
    #[arg(long, value_name = "keep|drop|add", default_value = "keep", value_parser = one_of(AFFIXES))]
    origin: Affix,

    /// The slash at the end of a path
    #[arg(long, value_name = "keep|drop|add", default_value = "keep", value_parser = one_of(AFFIXES))]
    trailing_slash: Affix,

    /// Letter case of the host and path
    #[arg(long = "letter-case", value_name = "keep|lower", default_value = "keep")]
    #[arg(action = ArgAction::Set, value_parser = one_of([("keep", false), ("lower", true)]))]
    lowercase: bool,

    /// Escapes in the path that need not be there, as in /caf%C3%A9
    #[arg(long = "percent-encoding", value_name = "keep|decode", default_value = "keep")]
    #[arg(action = ArgAction::Set, value_parser = one_of([("keep", false), ("decode", true)]))]
    decode_percent: bool,

    /// Replace the first match in a URL, such as '^https://amp\. => https://www.'; $1 is a capture. Repeatable
    #[arg(long, value_name = "'REGEX => TEXT'", value_parser = Template::parse_rewrite)]
    rewrite: Vec<Template>,

    /// Count only pages that match, such as '/blog/*' or '~REGEX'. Repeatable
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,

    /// Do not count pages that match. Repeatable
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,

    /// Count all paths that match as one page, such as '/users/*'. Repeatable
    #[arg(long, value_name = "PATTERN")]
    collapse: Vec<String>,
}

impl PageArgs {
    pub fn resolve(&self, problems: &mut Problems) -> PageRules {
        if !self.bot_pattern.is_empty() && self.bots == Some(false) {
            problems
                .add("bot-pattern", "drops bots, which --bots keep contradicts; use --where FIELD!~REGEX");
        }
        if !self.keep_parameter.is_empty() && self.query == Some(false) {
            problems.add("keep-parameter", "drops the other parameters, which --query keep contradicts");
        }
        let (args, drops) = (self.clone(), |chosen: Option<bool>| chosen.unwrap_or(self.pages_only));
        let drops_query = drops(args.query) || !args.keep_parameter.is_empty();
        let of_pages = args.pages_only.then(|| (vec!["GET".into()], vec![200..=299, 304..=304]));
        let (methods, statuses) = of_pages.unwrap_or_default();
        let mut agents = |flag, patterns| problems.check(flag, agent_patterns(patterns)).unwrap_or_default();
        let mut rules = PageRules {
            methods: args.methods.unwrap_or(methods),
            statuses: args.statuses.unwrap_or(statuses),
            other_events: match args.other_events {
                Some(false) => OtherEvents::Everywhere,
                None if !args.pages_only => OtherEvents::WhereAsked,
                _ => OtherEvents::WhereNamed,
            },
            drop_bots: drops(args.bots) || !args.bot_pattern.is_empty(),
            bots: agents("bot-pattern", &args.bot_pattern),
            not_bots: agents("not-bot-pattern", &args.not_bot_pattern),
            drop_static_files: drops(args.static_files),
            origin: args.origin,
            drop_session_ids: drops(args.session_ids),
            drop_fragment: drops(args.fragment),
            parameters: drops_query.then_some(args.keep_parameter),
            decode_percent: args.decode_percent,
            lowercase: args.lowercase,
            trailing_slash: args.trailing_slash,
            rewrites: args.rewrite,
            ..PageRules::default()
        };
        let likeness = rules.likeness();
        let wildcards = |patterns| Patterns::new(patterns, Syntax::Wildcards, likeness.clone());
        rules.include = problems.check("include", wildcards(&args.include)).unwrap_or_default();
        rules.exclude = problems.check("exclude", wildcards(&args.exclude)).unwrap_or_default();
        let collapses = args.collapse.iter().map(|pattern| Collapse::new(pattern, likeness.clone()));
        rules.collapse = collapses.filter_map(|collapse| problems.check("collapse", collapse)).collect();
        rules
    }

    /// Whether queries, and fragments, tell pages apart by the user's choice and not only by default.
    pub fn chosen_tails(&self) -> (bool, bool) {
        (self.query == Some(false) || !self.keep_parameter.is_empty(), self.fragment == Some(false))
    }
}

fn or_any<T>(parse: fn(&str) -> Result<T, String>) -> impl Fn(&str) -> Result<OrAny<T>, String> + Clone {
    move |text| {
        let items = text.split(',').filter(|_| !text.eq_ignore_ascii_case("any"));
        items.map(|item| parse(item.trim())).collect()
    }
}

fn method(text: &str) -> Result<String, String> {
    let is_word = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    is_word.then(|| text.into()).ok_or(format!("{text:?} is not a method; write a list like GET,HEAD or any"))
}

fn statuses(text: &str) -> Result<RangeInclusive<u16>, String> {
    let bound = |digits: &str| match text.to_ascii_lowercase().strip_suffix("xx") {
        Some(class) => format!("{class}{digits}").parse().ok(),
        None => text.parse().ok(),
    };
    match (bound("00"), bound("99")) {
        (Some(first @ 100..600), Some(last)) => Ok(first..=last),
        _ => Err(format!("{text:?} is not a status; write a list like 2xx,304 or any")),
    }
}
