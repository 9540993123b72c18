//! The setting `fields`, from YAML.

use super::problems::nearest;
use super::yaml::{self, Value};
use crate::view::{self, Definitions, Field, Rule, Template};

/// Of all fields together. Each is a column or two for every record.
const MAX_RULES: usize = 500;
const KEYS: [&str; 5] = ["when", "from", "match", "value", "split"];

pub fn parse(text: &str) -> Result<Definitions, String> {
    let fields =
        yaml::parse(text)?.into_map("takes names with rules, such as `desk: [{from: \"@section\"}]`")?;
    let count = fields.iter().map(|(_, rules)| one_or_several(rules).len()).sum::<usize>();
    if count > MAX_RULES {
        return Err(format!("has {count} rules, and the limit is {MAX_RULES}"));
    }
    let field = |(name, rules): (String, Value)| {
        if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || "_-".contains(it)) {
            return Err(format!("{name:?} is not a name of letters, digits, dashes and underscores"));
        }
        let placed =
            |(number, keys)| rule(keys).map_err(|problem| format!("{name}, rule {number}: {problem}"));
        let rules = (1..).zip(one_or_several(&rules)).map(placed).collect::<Result<Vec<_>, _>>()?;
        if rules.is_empty() { Err(format!("{name} has no rule")) } else { Ok((name, rules)) }
    };
    Definitions::new(fields.into_iter().map(field).collect::<Result<_, _>>()?)
}

fn one_or_several(value: &Value) -> &[Value] {
    if let Value::Sequence(items) = value { items } else { std::slice::from_ref(value) }
}

fn rule(keys: &Value) -> Result<Rule, String> {
    let Value::Map(keys) = keys else { return Err(format!("takes the keys {}", KEYS.join(", "))) };
    if let Some((key, value)) = keys.iter().find(|(key, _)| !KEYS.contains(&key.as_str())) {
        return Err(match value {
            Value::Unset => format!("{key:?} is no key; quote a value that has a comma"),
            _ => format!("{key:?} is no key; did you mean {:?}?", nearest(key, KEYS)),
        });
    }
    let get = |name| keys.iter().find(|(key, _)| key == name).map(|(_, value)| value);
    let text = |name: &str, value: &Value| match value {
        Value::One(text) => Ok(text.clone()),
        _ => Err(format!("{name} takes plain text; quote it if it starts with [ or {{")),
    };
    let [from, expression, value, split] =
        ["from", "match", "value", "split"].map(|name| get(name).map(|it| text(name, it)).transpose());
    let conditions = get("when").into_iter().flat_map(one_or_several);
    let rule = Rule {
        when: conditions.map(|condition| text("when", condition)?.parse()).collect::<Result<_, _>>()?,
        value: match (&from, expression?, value?) {
            (Ok(None), Some(_), _) => return Err("match needs from, the field to look in".into()),
            (Ok(None), None, None) => return Err("needs a value, or a field to take it from".into()),
            (_, Some(regex), text) => view::Value::Captured(Template::new(&regex, text.as_deref())?),
            (_, None, text) => text.map_or(view::Value::AsItIs, view::Value::Text),
        },
        from: from?.as_deref().map(Field::parse).transpose()?,
        split: split?,
    };
    if rule.split.as_deref() == Some("") {
        return Err("split needs the text between the values, such as \",\"".into());
    }
    rule.fields().try_for_each(Field::check_derived)?;
    Ok(rule)
}
