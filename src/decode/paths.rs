//! The paths that settings name, such as `page.url`, `items[0].id` and `params[key=page].value`.
//! A path leads through a list to each of its items, so `authors[*].name` only spells out `authors.name`.
//!
//! They form one trie, so that a key is compared once however many paths there are. Letter case is ignored.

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

pub struct Paths<T> {
    branches: Vec<Branch<T>>,
}

struct Branch<T> {
    bytes: Vec<(u8, Node)>,
    selectors: Vec<(Selector, Node)>,
    /// Of the paths that end here.
    targets: Vec<T>,
}

impl<T: Copy> Paths<T> {
    pub fn new() -> Self {
        let mut paths = Self { branches: Vec::new() };
        assert_eq!([paths.add_node(), paths.add_node()], [Node::NONE, Node::ROOT]);
        paths
    }

    /// Brackets may select from an array, or be part of a key. Both readings lead to `target`.
    pub fn insert(&mut self, path: &str, target: T) {
        let literal = self.insert_text(Node::ROOT, path);
        self.branch_mut(literal).targets.push(target);
        let plain = path.replace("[*]", "");
        let (mut node, mut rest) = (Node::ROOT, plain.as_str());
        while let Some((before, selector, after)) = split_at_selector(rest) {
            let array = self.insert_text(node, before);
            node = self.add_node();
            self.branch_mut(array).selectors.push((selector, node));
            rest = after;
        }
        let end = self.insert_text(node, rest);
        if end != literal {
            self.branch_mut(end).targets.push(target);
        }
    }

    /// Follows an object's key.
    pub fn member(&self, object: Node, key: &[u8]) -> Node {
        let start = if object == Node::ROOT { object } else { self.step(object, b'.') };
        let follow = |node, &byte| Some(self.step(node, byte)).filter(|&next| next != Node::NONE);
        key.iter().try_fold(start, follow).filter(|&end| end != Node::ROOT).unwrap_or(Node::NONE)
    }

    /// Whether a path goes on inside the value here.
    pub fn leads_on(&self, node: Node) -> bool {
        self.leads_to_members(node) || !self.selectors(node).is_empty()
    }

    pub fn leads_to_members(&self, node: Node) -> bool {
        self.step(node, b'.') != Node::NONE
    }

    pub fn selectors(&self, array: Node) -> &[(Selector, Node)] {
        &self.branches[array.0 as usize].selectors
    }

    pub fn targets(&self, node: Node) -> &[T] {
        &self.branches[node.0 as usize].targets
    }

    fn step(&self, node: Node, byte: u8) -> Node {
        let mut edges = self.branches[node.0 as usize].bytes.iter();
        edges.find(|(edge, _)| edge.eq_ignore_ascii_case(&byte)).map_or(Node::NONE, |&(_, next)| next)
    }

    fn insert_text(&mut self, start: Node, text: &str) -> Node {
        text.bytes().fold(start, |node, byte| match self.step(node, byte) {
            Node::NONE => {
                let next = self.add_node();
                self.branch_mut(node).bytes.push((byte, next));
                next
            }
            next => next,
        })
    }

    fn add_node(&mut self) -> Node {
        self.branches.push(Branch { bytes: Vec::new(), selectors: Vec::new(), targets: Vec::new() });
        Node(self.branches.len() as u32 - 1)
    }

    fn branch_mut(&mut self, node: Node) -> &mut Branch<T> {
        &mut self.branches[node.0 as usize]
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
    let mut in_brackets = false;
    let parts = spelling.split(move |character| {
        in_brackets = (in_brackets || character == '[') && character != ']';
        character == '|' && !in_brackets
    });
    std::iter::once(spelling).chain(parts.map(str::trim).filter(move |&part| part != spelling))
}
