//! Parsers of flags' values, for `config` and for the modules whose settings are their own flags.

use std::fmt::Display;
use std::ops::RangeInclusive;

use chrono_tz::{TZ_VARIANTS, Tz};
use clap::{Args, Command};

/// From flags that are known to be right, whatever the variables say.
pub fn from_flags<T: Args>(flags: &[&str]) -> T {
    let command = T::augment_args(Command::new("flags").no_binary_name(true).args_override_self(true));
    T::from_arg_matches(&command.get_matches_from(flags)).expect("clap has checked them")
}

/// Takes `2_000_000` too, and `2e+06`, which is how Helm writes large numbers.
pub fn number<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: Copy + Display + PartialOrd + TryFrom<u64>,
{
    move |text| {
        let (digits, (least, most)) = (text.trim().replace('_', ""), range.clone().into_inner());
        let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
        let number = digits.parse().ok().or_else(|| Some(digits.parse().ok().filter(is_exact)? as u64));
        let number = number.and_then(|number| number.try_into().ok()).filter(|number| range.contains(number));
        number.ok_or_else(|| format!("{text:?} is not a whole number from {least} to {most}"))
    }
}

pub fn one_of<T: Copy, const N: usize>(
    choices: [(&str, T); N],
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
        Some(&(_, value)) => Ok(value),
        None => Err(format!("{text:?} is not one of {}", choices.map(|(name, _)| name).join(", "))),
    }
}

/// The reverse of `one_of`.
pub fn name_in<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> &'static str {
    choices.iter().find(|(_, choice)| *choice == value).expect("every value has a name").0
}

/// For the parts of a value with commas.
pub fn trimmed(text: &str) -> Result<String, String> {
    Ok(text.trim().to_owned())
}

pub fn time_zone(name: &str) -> Result<Tz, String> {
    let wanted = name.trim().to_lowercase();
    // People leave out the continent, so the city alone is compared too.
    let distance = |zone: &&Tz| {
        let known = zone.name().to_lowercase();
        let city = known.rsplit('/').next().unwrap_or_default();
        (strsim::levenshtein(&wanted, &known).min(strsim::levenshtein(&wanted, city) + 1), known.len())
    };
    match TZ_VARIANTS.iter().min_by_key(distance) {
        Some(zone) if distance(&zone).0 == 0 => Ok(*zone),
        Some(zone) if distance(&zone).0 <= 2 && wanted.len() > 4 && !wanted.contains(['+', '-']) => {
            Err(format!("{name:?} is not a time zone; did you mean {zone}?"))
        }
        _ => Err(format!("{name:?} is not an IANA time zone name such as Europe/Berlin")),
    }
}
