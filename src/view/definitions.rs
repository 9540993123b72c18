//! The setting `fields`: new fields, each made by the first of its rules that applies.

use super::condition::Condition;
use super::field::Field;
use super::template::Template;

/// No field is made from itself.
#[derive(Clone, Debug, Default)]
pub struct Definitions(pub(super) Vec<(String, Vec<Rule>)>);

/// It applies if its conditions hold, the record has `from`, and that matches.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub when: Vec<Condition>,
    pub from: Option<Field>,
    pub value: Value,
    /// Makes several values of one.
    pub split: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    AsItIs,
    Text(String),
    Captured(Template),
}

impl Rule {
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.when.iter().map(|condition| &condition.field).chain(&self.from)
    }
}

impl Definitions {
    pub fn new(fields: Vec<(String, Vec<Rule>)>) -> Result<Self, String> {
        let definitions = Self(fields);
        for (name, rules) in &definitions.0 {
            let is_circular = |field| definitions.names_behind(field).contains(&name.as_str());
            if let Some((number, _)) = (1..).zip(rules).find(|(_, rule)| rule.fields().any(is_circular)) {
                let advice = "to build on a record's field, give yours another name";
                return Err(format!("{name}, rule {number}: the field is made from itself; {advice}"));
            }
        }
        Ok(definitions)
    }

    pub fn get(&self, name: &str) -> Option<&[Rule]> {
        self.0.iter().find(|(defined, _)| defined == name).map(|(_, rules)| &rules[..])
    }

    /// The names in the field, and those in all rules that it is made by.
    pub fn names_behind<'a>(&'a self, field: &'a Field) -> Vec<&'a str> {
        let (mut names, mut pending) = (Vec::new(), Vec::from_iter(field.names()));
        while let Some(name) = pending.pop() {
            if !names.contains(&name) {
                names.push(name);
                pending.extend(
                    self.get(name).into_iter().flatten().flat_map(Rule::fields).flat_map(Field::names),
                );
            }
        }
        names
    }
}
