//! `--hide-file`: patterns of hidden pages that change while the service runs.

mod lines;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::{info, warn};

use self::lines::Line;
use crate::engine::Hidden;
use crate::small_file::read_lossy;
use crate::sync::lock;
use crate::view::PageRules;

/// With more names than this hidden, it takes too long to find out which line hides which.
const MAX_REVIEWED_NAMES: usize = 1000;

/// Clones share what was last read.
#[derive(Clone)]
pub struct HideFile {
    path: PathBuf,
    rules: Arc<PageRules>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    lines: Vec<Line>,
    /// No pattern, and then each list's `--hide`: alone, and together with the lines' patterns.
    combined: Vec<(Hidden, Hidden)>,
    version: u64,
    /// With how often in a row it has been read.
    last_read: Option<(Result<String, String>, u64)>,
    problem: Option<String>,
    /// Of each line that has been reviewed, by its text: whether it matched anything then.
    has_matched: HashMap<String, bool>,
}

impl HideFile {
    /// How often to call `refresh`.
    pub const REFRESH_EVERY: Duration = Duration::from_millis(500);

    /// `flags` are the lists' own patterns. They are combined with the file's here and in `refresh`, so that
    /// `current` compiles nothing and cannot fail.
    pub fn open(path: &Path, rules: &PageRules, flags: impl Iterator<Item = Hidden>) -> Result<Self, String> {
        let mut state = State::default();
        for hidden in [Hidden::default()].into_iter().chain(flags) {
            if state.combined.iter().all(|(known, _)| *known != hidden) {
                state.combined.push((hidden, Hidden::default()));
            }
        }
        let file = Self { path: path.into(), rules: Arc::new(rules.clone()), state: Arc::new(state.into()) };
        file.apply(&read_lossy(path)?).map(|()| file)
    }

    /// A list's own patterns, as given to `open`, and those of the file when it was last readable.
    pub fn current(&self, flags: &Hidden) -> Hidden {
        let combined = lock(&self.state).combined.iter().find(|(known, _)| known == flags).cloned();
        combined.expect("every list's patterns were given to `open`").1
    }

    /// Changes whenever `current` may have.
    pub fn version(&self) -> u64 {
        lock(&self.state).version
    }

    /// Why the file, or a line of it, is not in force.
    pub fn problems(&self) -> Vec<String> {
        let state = lock(&self.state);
        let of_file =
            state.problem.iter().map(|problem| format!("{problem}; its earlier patterns stay in force"));
        let of_line = |Line { number, patterns, .. }: &Line| {
            Some(format!("line {number} is ignored: {}", patterns.as_ref().err()?))
        };
        of_file.chain(state.lines.iter().filter_map(of_line)).collect()
    }

    /// The numbers of the lines that matched nothing when they were reviewed.
    pub fn unmatched_lines(&self) -> Vec<usize> {
        let state = lock(&self.state);
        let lines = state.lines.iter().filter(|line| state.has_matched.get(&line.text) == Some(&false));
        lines.map(|line| line.number).collect()
    }

    /// Reads the file. A change counts once it has been read twice, so a half-written file unhides nothing.
    pub fn refresh(&self) {
        let (reading, mut state) = (read_lossy(&self.path), lock(&self.state));
        let times =
            state.last_read.take().filter(|(last, _)| *last == reading).map_or(1, |(_, times)| times + 1);
        state.last_read = Some((reading.clone(), times));
        drop(state);
        if times == 2 {
            let problem = reading.and_then(|content| self.apply(&content)).err();
            lock(&self.state).problem = problem;
            self.problems().iter().for_each(|problem| warn!("--hide-file: {problem}"));
        }
    }

    fn apply(&self, content: &str) -> Result<(), String> {
        let (lines, mut combined) = (lines::read(content, &self.rules), lock(&self.state).combined.clone());
        let version = lock(&self.state).version;
        if version > 0 && lines == lock(&self.state).lines {
            return Ok(());
        }
        let from_file = Vec::from_iter(lines.iter().flat_map(|line| line.patterns.iter().flatten()).cloned());
        for (flags, all) in &mut combined {
            *all = Hidden::new(&[flags.patterns(), &from_file].concat())?;
        }
        let good = lines.iter().filter(|line| line.patterns.is_ok()).count();
        info!(lines = good, "--hide-file has changed, and its patterns are in force");
        let state = &mut *lock(&self.state);
        state.has_matched.retain(|text, _| lines.iter().any(|line| line.text == *text));
        (state.lines, state.combined, state.version) = (lines, combined, version + 1);
        Ok(())
    }

    /// Tries each new line on the names in recent rankings, each with the fields that it joins. Once is enough,
    /// since later ones lack what it hides.
    pub fn review<'a>(&self, names: impl FnOnce() -> HashSet<(String, &'a str)>) {
        let state = lock(&self.state);
        let is_new = |line: &&Line| line.patterns.is_ok() && !state.has_matched.contains_key(&line.text);
        let (new, all) =
            (Vec::from_iter(state.lines.iter().filter(is_new).cloned()), state.combined[0].1.clone());
        drop(state);
        let hidden =
            LazyCell::new(|| Vec::from_iter(names().into_iter().filter(|(it, by)| all.covers_group(it, by))));
        for Line { number, text, patterns } in new {
            let matches = |own: Hidden| hidden.iter().any(|(name, fields)| own.covers_group(name, fields));
            let has_matched = hidden.len() > MAX_REVIEWED_NAMES
                || patterns.and_then(|it| Hidden::new(&it)).is_ok_and(matches);
            if !has_matched {
                warn!("--hide-file: line {number}, {text:?}, matches nothing in the recent rankings");
            }
            lock(&self.state).has_matched.insert(text, has_matched);
        }
    }
}

#[test]
fn the_good_lines_of_a_whole_change_take_effect() {
    let (file, flags) = (tempfile::NamedTempFile::new().unwrap(), Hidden::new(&["/flag".into()]).unwrap());
    let in_utf16 = "\u{feff}/first\r\n\r\n# /second\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    std::fs::write(&file, Vec::from_iter(in_utf16)).unwrap();
    let open = || HideFile::open(file.path(), &PageRules::default(), [flags.clone()].into_iter()).unwrap();
    let hide_file = open();
    let hidden = || ["/flag", "/first", "/second"].map(|page| hide_file.current(&flags).covers(page));
    let write = |content: &[u8], readings| {
        std::fs::write(&file, content).unwrap();
        (0..readings).for_each(|_| hide_file.refresh());
    };
    assert_eq!(hidden(), [true, true, false]);
    assert!(!hide_file.current(&Hidden::default()).covers("/flag"));

    write(b"", 1);
    assert_eq!(hidden(), [true, true, false], "an editor has only begun to write");
    write(b"(withdrawn 31 Dec)\n~(\n/caf\xe9\n  /sec*  # caf\xe9\n", 2);
    assert_eq!((hidden(), hide_file.version()), ([true, false, true], 2));
    let problems = open().problems();
    let causes = ["line 1 is ignored: \"(withdrawn 31 Dec)\"", "unclosed group", "not UTF-8"];
    assert!(problems.len() == 3 && problems.iter().zip(causes).all(|(it, cause)| it.contains(cause)));

    write(b"/\0f\0", 2);
    assert_eq!(hidden(), [true, false, true], "what cannot be read changes nothing");
    assert!(hide_file.problems()[0].contains("save it as UTF-8"));

    let stories = (1..lines::MAX_LINES).map(|story| format!("/{}{story}\n", "story-".repeat(16)));
    write((String::from_iter(stories) + "/first\n/second\n/third").as_bytes(), 2);
    assert_eq!(hidden(), [true, true, false]);
    assert!(matches!(&hide_file.problems()[..], [only] if only.starts_with("line 1001 is ignored")));
}
