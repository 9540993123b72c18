//! The setting `lists`: each list's own settings, laid over the top-level ones.

use clap::{Arg, Args, Command, FromArgMatches};

use super::engine::{Length, LimitArgs, ResultArgs, TimeArgs};
use super::form::{checked_flags, taking_a_value, texts};
use super::problems::{Problems, Scope, not_a_setting};
use super::service::ServiceKeys;
use super::yaml::{self, Value};
use crate::engine::Rankings;
use crate::service::{DEFAULT_LIST, List};
use crate::view::{MAX_LISTS, Selection};

/// Each list's name and keys, in the order of the text.
pub type Lists = Vec<(String, Value)>;

pub fn parse(text: &str) -> Result<Lists, String> {
    let lists = match yaml::parse(text)? {
        Value::Sequence(items) if items.is_empty() => Vec::new(),
        lists => lists.into_map("takes names with settings, such as `hour: {window: 1h}`")?,
    };
    match lists.len() {
        ..=MAX_LISTS => Ok(lists),
        count => Err(format!("has {count} lists, and the limit is {MAX_LISTS}")),
    }
}

/// The settings that a list can give values of its own.
#[derive(Clone, Args)]
pub struct ListArgs {
    /// `None` without `lists`.
    #[arg(skip)]
    pub scope: Option<Scope>,
    #[command(flatten)]
    pub time: TimeArgs,
    #[command(flatten)]
    pub results: ResultArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub selection: Selection,
    /// Only the service has flags for these.
    #[arg(skip)]
    pub service: ServiceKeys,
}

impl ListArgs {
    pub fn name(&self) -> &str {
        self.scope.as_ref().map_or(DEFAULT_LIST, |scope| &scope.list)
    }

    /// The list that has these as its defaults.
    pub fn overlaid(mut self, name: &str, keys: Value, problems: &mut Problems) -> Self {
        if !List::is_name(name) {
            let rule = "small letters, digits, dashes and underscores that starts with a letter or digit";
            problems.add("lists", format!("{name:?} is not a name of 1 to {} {rule}", List::MAX_NAME_BYTES));
        }
        let keys =
            keys.into_map(&format!("{name:?} takes settings, such as {{window: 1h}}, or {{}} for none"));
        let keys = problems.check("lists", keys).unwrap_or_default();
        let command =
            Self::augment_args_for_update(ServiceKeys::augment_args_for_update(Command::new("list")));
        let arg = |key: &str| command.get_arguments().find(|arg| arg.get_long() == Some(key));
        let keys = keys.iter().filter(|(key, value)| *value != Value::Unset || arg(key).is_none());
        let scope =
            Scope { list: name.to_owned(), own_keys: keys.clone().map(|(key, _)| key.clone()).collect() };
        let mut flags = vec![name.to_owned()];
        problems.within(Some(&scope), |problems| {
            for (key, value) in keys {
                match arg(key).map(|arg| (arg, texts(arg, value))) {
                    Some((arg, Ok(texts))) if takes_back(arg, &texts) => flags.push(format!("--{key}")),
                    Some((arg, Ok(texts))) => flags.extend(checked_flags(arg, &texts, problems)),
                    Some((_, Err(problem))) => problems.refuse(key, problem),
                    None => problems.refuse(key, not_a_key(key, value, &command, problems)),
                }
            }
        });
        // What the list leaves out must not fall back to the setting's default.
        let command = command.clone().mut_args(|arg| taking_a_value(arg).default_value(None).num_args(0..=1));
        let own = command.try_get_matches_from(flags);
        let update = |own| self.update_from_arg_matches(&own).and(self.service.update_from_arg_matches(&own));
        problems.check("lists", own.and_then(update));

        // It does not inherit what cannot apply to it.
        let Self { time, results, selection, service, .. } = &mut self;
        let is_calendar = matches!(time.window, Length::Calendar(_));
        let inherits = |key: &str| !scope.own_keys.contains(key);
        time.slide.take_if(|_| is_calendar && inherits("slide"));
        time.time_zone.take_if(|_| !is_calendar && inherits("time-zone"));
        results.early_every.take_if(|_| results.rankings == Rankings::Final && inherits("early-every"));
        service.rankers.take_if(|_| selection.group_by.is_none() && inherits("rankers"));
        Self { scope: Some(scope), ..self }
    }
}

/// An empty value takes back the top-level one, and so does a flag without a value.
fn takes_back(setting: &Arg, texts: &[String]) -> bool {
    texts.concat().is_empty() && setting.get_default_values().is_empty()
}

fn not_a_key(key: &str, value: &Value, list: &Command, problems: &Problems) -> String {
    if problems.settings.contains(key) {
        "is common to all lists; set it at the top level".into()
    } else if *value == Value::Unset {
        // In `{rankings: latest,final}`, YAML takes `final` for a key.
        "is not a setting; between { and }, quote a value that has a comma".into()
    } else {
        not_a_setting(key, list.get_arguments().filter_map(Arg::get_long))
    }
}
