//! Looks names up in the vocabulary.

use std::sync::LazyLock;

use super::form::Form;
use super::role::{Priority, Role};
use super::vocabulary::{DEBEZIUM_DELETED, Producer, SIGNATURES, USUAL};

/// The start of one of the usual names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stem(u16);

impl Stem {
    /// No usual name starts so.
    pub const NONE: Self = Self(0);
    pub const EMPTY: Self = Self(1);
}

/// A bit for each name of `SIGNATURES` that a record has.
pub type Signs = u64;

/// A trie, since most keys of a record are none of ours and leave it after a letter or two.
#[derive(Default)]
pub struct Names {
    next: Vec<[Stem; 64]>,
    meanings: Vec<Meaning>,
    signatures: Vec<(Producer, Signs)>,
    /// The first name of each.
    telling: Signs,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Meaning {
    /// If the value is text or a number.
    pub scalar: Option<Usual>,
    pub object: Option<Usual>,
    pub array: Option<Usual>,
    pub sign: Signs,
    /// Whether usual names go on inside its value.
    pub is_parent: bool,
}

/// What the vocabulary says about a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usual {
    pub role: Role,
    pub form: Form,
    pub priority: Priority,
}

const IGNORED: u8 = 0;
const FOREIGN: u8 = 1;

/// Each byte's column in the trie.
static COLUMNS: [u8; 256] = {
    let mut columns = [FOREIGN; 256];
    let mut byte = 0u8;
    while byte < 128 {
        columns[byte as usize] = match byte.to_ascii_lowercase() {
            b'@' => 2,
            letter @ b'a'..=b'z' => 3 + letter - b'a',
            digit @ b'0'..=b'9' => 29 + digit - b'0',
            _ => IGNORED,
        };
        byte += 1;
    }
    columns
};

fn vocabulary() -> impl Iterator<Item = (&'static str, Usual)> {
    let names =
        USUAL.iter().flat_map(|&(role, form, names)| names.iter().map(move |&name| (name, role, form)));
    let numbered = names.zip(Priority::FIRST_USUAL.0..);
    numbered.map(|((name, role, form), number)| (name, Usual { role, form, priority: Priority(number) }))
}

/// Whether a field of this name says what kind of event its record is.
pub fn names_event(path: &str) -> bool {
    use Role::{BareName, Event, EventType, Kind};
    matches!(Names::usual().role(path), Some(Kind | Event | EventType | BareName))
        || ["se_action", "se_category"].iter().any(|name| name.eq_ignore_ascii_case(path))
}

impl Names {
    pub fn usual() -> &'static Self {
        static NAMES: LazyLock<Names> = LazyLock::new(Names::build);
        &NAMES
    }

    pub fn spelling(priority: Priority) -> Option<&'static str> {
        vocabulary().find(|(_, usual)| usual.priority == priority).map(|(name, _)| name)
    }

    pub fn extend(&self, mut stem: Stem, key: &[u8]) -> Stem {
        for &byte in if key == b"__deleted" { DEBEZIUM_DELETED.as_bytes() } else { key } {
            if stem == Stem::NONE {
                break;
            }
            stem = self.next[usize::from(stem.0)][usize::from(COLUMNS[usize::from(byte)] & 63)];
        }
        stem
    }

    pub fn meaning(&self, stem: Stem) -> &Meaning {
        &self.meanings[usize::from(stem.0)]
    }

    pub fn role(&self, name: &str) -> Option<Role> {
        self.meaning(self.extend(Stem::EMPTY, name.as_bytes())).scalar.map(|usual| usual.role)
    }

    pub fn producers(&self, signs: Signs) -> impl Iterator<Item = Producer> {
        let possible = if signs & self.telling == 0 { &[] } else { &self.signatures[..] };
        possible.iter().filter(move |(_, all)| signs & all == *all).map(|&(producer, _)| producer)
    }

    fn build() -> Self {
        let mut names = Self::default();
        assert_eq!([names.add_stem(), names.add_stem()], [Stem::NONE, Stem::EMPTY]);
        for (name, usual) in vocabulary() {
            let meaning = names.insert(name);
            meaning.is_parent |= matches!(usual.role, Role::Envelope | Role::Entries | Role::Attributes);
            let place = match usual.role {
                Role::Envelope => &mut meaning.object,
                Role::Entries | Role::Attributes => &mut meaning.array,
                _ => &mut meaning.scalar,
            };
            assert_eq!(place.replace(usual), None, "{name} is spelled like an earlier name");
        }
        let mut unused_signs = (0..Signs::BITS).map(|bit| 1 << bit);
        for &(producer, signature) in SIGNATURES {
            let mut all = 0;
            for name in signature {
                let meaning = names.insert(name);
                if meaning.sign == 0 {
                    meaning.sign = unused_signs.next().expect("a bit for each name of a signature");
                }
                all |= meaning.sign;
            }
            names.telling |= names.insert(signature[0]).sign;
            names.signatures.push((producer, all));
        }
        names
    }

    fn insert(&mut self, name: &str) -> &mut Meaning {
        let mut stem = Stem::EMPTY;
        for byte in name.bytes() {
            let (row, column) = (usize::from(stem.0), usize::from(COLUMNS[usize::from(byte)]));
            self.meanings[row].is_parent |= byte == b'.';
            if self.next[row][column] == Stem::NONE {
                self.next[row][column] = self.add_stem();
            }
            stem = self.next[row][column];
        }
        &mut self.meanings[usize::from(stem.0)]
    }

    fn add_stem(&mut self) -> Stem {
        let stem = Stem(self.next.len() as u16);
        let mut row = [Stem::NONE; 64];
        row[usize::from(IGNORED)] = stem;
        self.next.push(row);
        self.meanings.push(Meaning::default());
        stem
    }
}
