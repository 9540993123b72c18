//! The paths that settings name, such as `page.url`, `items[0].id` and `params[key=page].value`.
//! A path leads through a list to each of its items, so `authors[*].name` only spells out `authors.name`.
//!
//! They form one tree, so that a key is compared once however many paths there are. Letter case is ignored.

use super::role::Role;

/// How far a path has been followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(u32);

impl Node {
    /// No path goes this way.
    pub const NONE: Self = Self(0);
    pub const ROOT: Self = Self(1);
}

/// Picks one item of an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    Index(usize),
    /// The first object in which this key has this value.
    Member(String, String),
}

/// Where the value of a named field goes.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// With the number of its alternative.
    Role(Role, u8),
    Wanted(usize),
}

pub struct Paths(Vec<Branch>);

#[derive(Clone, Default)]
pub struct Branch {
    pub members: Vec<(String, Node)>,
    pub selectors: Vec<(Selector, Node)>,
    /// Of the paths that end here.
    pub targets: Vec<Target>,
}

impl Paths {
    /// Brackets may select from an array, or be part of a key. Both readings lead to the path's target.
    pub fn new(named: &[(&str, Target)]) -> Self {
        let mut paths = Self(vec![Branch::default(); 2]);
        for &(path, target) in named {
            let (literal, plain) = (paths.insert(Node::ROOT, path), path.replace("[*]", ""));
            let (mut node, mut rest) = (Node::ROOT, plain.as_str());
            while let Some((before, selector, after)) = split_at_selector(rest) {
                let array = paths.insert(node, before);
                node = paths.add(array, selector, |branch| &mut branch.selectors);
                rest = after.strip_prefix('.').unwrap_or(after);
            }
            let selected = paths.insert(node, rest);
            paths.0[literal.0 as usize].targets.push(target);
            paths.0[selected.0 as usize].targets.extend((selected != literal).then_some(target));
        }
        paths
    }

    pub fn at(&self, node: Node) -> &Branch {
        &self.0[node.0 as usize]
    }

    /// Follows an object's key, which takes as many steps as a path that is spelled so.
    pub fn member(&self, object: Node, key: &[u8]) -> Node {
        let step = |node, word: &[u8]| {
            let mut members = self.at(node).members.iter();
            members.find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(word)).map(|&(_, next)| next)
        };
        key.split(|&byte| byte == b'.').try_fold(object, step).unwrap_or(Node::NONE)
    }

    fn insert(&mut self, start: Node, path: &str) -> Node {
        let words = path.split('.').filter(|_| !path.is_empty()).map(str::to_ascii_lowercase);
        words.fold(start, |node, word| self.add(node, word, |branch| &mut branch.members))
    }

    /// Where this edge leads, which is a new node unless another path has the edge too.
    fn add<E: PartialEq>(&mut self, from: Node, edge: E, of: fn(&mut Branch) -> &mut Vec<(E, Node)>) -> Node {
        let (new, edges) = (Node(self.0.len() as u32), of(&mut self.0[from.0 as usize]));
        if let Some(&(_, known)) = edges.iter().find(|(known, _)| *known == edge) {
            return known;
        }
        edges.push((edge, new));
        self.0.push(Branch::default());
        new
    }
}

impl Branch {
    /// Whether a path goes on inside the value here.
    pub fn leads_on(&self) -> bool {
        !self.members.is_empty() || !self.selectors.is_empty()
    }
}

/// The text before the first selector, the selector, and the text after it.
fn split_at_selector(path: &str) -> Option<(&str, Selector, &str)> {
    path.match_indices('[').find_map(|(open, _)| {
        let (inside, after) = path[open + 1..].split_once(']')?;
        let selector = match inside.split_once('=') {
            Some((key, value)) => Selector::Member(key.into(), value.trim_matches(['"', '\'']).into()),
            None => Selector::Index(inside.parse().ok()?),
        };
        Some((&path[..open], selector, after))
    })
}

/// The whole spelling, since a key may have a `|` in it, and then each alternative that it lists.
pub fn alternatives(spelling: &str) -> impl Iterator<Item = &str> {
    let parts = split_outside_brackets(spelling, "|").map(str::trim);
    std::iter::once(spelling).chain(parts.filter(move |&part| part != spelling))
}

/// A separator inside a selector, as in `[key=a,b]`, is a part of it.
pub fn split_outside_brackets<'t>(text: &'t str, separators: &str) -> impl Iterator<Item = &'t str> {
    let mut is_inside = false;
    text.split(move |character| {
        is_inside = (is_inside || character == '[') && character != ']';
        separators.contains(character) && !is_inside
    })
}

/// A path may start as it would for jq or JSONPath.
pub fn without_root(path: &str) -> &str {
    let path = path.trim();
    path.strip_prefix("$.").or(path.strip_prefix('.')).unwrap_or(path).trim()
}

/// One of a field's alternatives, without its root.
pub fn checked_name(name: &str) -> Result<&str, &'static str> {
    match without_root(name) {
        "" => Err("needs a field's name, such as url or page.address"),
        "@query" | "@query:" => Err("@query needs a parameter's name, as in @query:q"),
        name => Ok(name),
    }
}
