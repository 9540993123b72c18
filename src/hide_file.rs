//! `--hide-file`: patterns of hidden pages that change while the service runs.

mod lines;

use std::collections::HashMap;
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
#[derive(Clone, Debug)]
pub struct HideFile {
    path: PathBuf,
    /// None, and then each list's `--hide`, without repeats.
    flags: Vec<Hidden>,
    rules: Arc<PageRules>,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    lines: Vec<Line>,
    /// Each of `flags` together with the lines' patterns.
    combined: Vec<Hidden>,
    version: u64,
    last_read: Option<Reading>,
    /// The last reading that was applied, or refused with `problem`.
    last_judged: Option<Reading>,
    problem: Option<String>,
    /// Of each line that has been reviewed, by its text: whether it matched anything then.
    has_matched: HashMap<String, bool>,
}

type Reading = Result<String, String>;

impl HideFile {
    /// How often to call `refresh`.
    pub const REFRESH_EVERY: Duration = Duration::from_millis(500);

    /// `flags` are the lists' own patterns. They are combined with the file's here and in `refresh`, so that
    /// `current` compiles nothing and cannot fail.
    pub fn open<'a>(
        path: &Path,
        rules: &PageRules,
        flags: impl IntoIterator<Item = &'a Hidden>,
    ) -> Result<Self, String> {
        let mut distinct = vec![Hidden::default()];
        for hidden in flags {
            if !distinct.contains(hidden) {
                distinct.push(hidden.clone());
            }
        }
        let reading = read_lossy(path);
        let (lines, combined) = compile(&reading, rules, &distinct)?;
        let state = State { lines, combined, last_judged: Some(reading), ..State::default() };
        Ok(Self {
            path: path.into(),
            flags: distinct,
            rules: Arc::new(rules.clone()),
            state: Arc::new(Mutex::new(state)),
        })
    }

    /// A list's own patterns, as given to `open`, and those of the file when it was last readable.
    pub fn current(&self, flags: &Hidden) -> Hidden {
        let index = self.flags.iter().position(|known| known == flags);
        lock(&self.state).combined[index.expect("every list's patterns were given to `open`")].clone()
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

    pub fn is_failing(&self) -> bool {
        !self.problems().is_empty()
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
        let before = state.last_read.replace(reading.clone());
        let has_changed = before == state.last_read && before != state.last_judged;
        drop(state);
        if has_changed {
            let outcome = compile(&reading, &self.rules, &self.flags);
            let state = &mut *lock(&self.state);
            (state.last_judged, state.problem) = (Some(reading), outcome.as_ref().err().cloned());
            if let Ok((lines, combined)) = outcome {
                state.has_matched.retain(|text, _| lines.iter().any(|line| line.text == *text));
                let good = lines.iter().filter(|line| line.patterns.is_ok()).count();
                info!(lines = good, "--hide-file has changed, and its patterns are in force");
                (state.lines, state.combined, state.version) = (lines, combined, state.version + 1);
            }
        }
        if has_changed || before.is_none() {
            self.problems().iter().for_each(|problem| warn!("--hide-file: {problem}"));
        }
    }

    /// Tries each new line on the names in recent rankings. Once is enough, since later ones lack what it hides.
    pub fn review<T>(&self, names: impl FnOnce() -> Vec<T>, covers: impl Fn(&Hidden, &T) -> bool) {
        let state = lock(&self.state);
        let is_new = |line: &&Line| line.patterns.is_ok() && !state.has_matched.contains_key(&line.text);
        let new: Vec<_> = state.lines.iter().filter(is_new).cloned().collect();
        let all = state.combined[0].clone();
        drop(state);
        if new.is_empty() {
            return;
        }
        let hidden: Vec<_> = names().into_iter().filter(|name| covers(&all, name)).collect();
        for Line { number, text, patterns } in new {
            let matches = |own: Hidden| hidden.iter().any(|name| covers(&own, name));
            let has_matched = hidden.len() > MAX_REVIEWED_NAMES
                || patterns.and_then(|it| Hidden::new(&it)).is_ok_and(matches);
            if !has_matched {
                warn!("--hide-file: line {number}, {text:?}, matches nothing in the recent rankings");
            }
            lock(&self.state).has_matched.insert(text, has_matched);
        }
    }
}

/// The file's lines, and each of `flags` together with their patterns.
fn compile(
    reading: &Reading,
    rules: &PageRules,
    flags: &[Hidden],
) -> Result<(Vec<Line>, Vec<Hidden>), String> {
    let lines = lines::read(reading.as_ref()?, rules);
    let from_file = Vec::from_iter(lines.iter().flat_map(|line| line.patterns.iter().flatten()).cloned());
    let combined = flags.iter().map(|flags| Hidden::new(&[flags.patterns(), &from_file].concat()));
    Ok((lines, combined.collect::<Result<_, _>>()?))
}

#[cfg(test)]
mod tests {
    use super::lines::MAX_LINES;
    use super::*;

    #[test]
    fn the_good_lines_of_a_whole_change_take_effect() {
        let (file, flags) =
            (tempfile::NamedTempFile::new().unwrap(), Hidden::new(&["/flag".into()]).unwrap());
        let in_utf16 = "\u{feff}/first\r\n\r\n# /second\r\n".encode_utf16().flat_map(u16::to_le_bytes);
        std::fs::write(&file, Vec::from_iter(in_utf16)).unwrap();
        let hide_file = HideFile::open(file.path(), &PageRules::default(), [&flags]).unwrap();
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
        assert_eq!((hidden(), hide_file.version()), ([true, false, true], 1));
        let problems = HideFile::open(file.path(), &PageRules::default(), []).unwrap().problems();
        let causes = ["line 1 is ignored: \"(withdrawn 31 Dec)\"", "unclosed group", "not UTF-8"];
        assert!(problems.len() == 3 && problems.iter().zip(causes).all(|(it, cause)| it.contains(cause)));

        write(b"/\0f\0", 2);
        assert_eq!(hidden(), [true, false, true], "what cannot be read changes nothing");
        assert!(hide_file.problems()[0].contains("save it as UTF-8"));

        let stories = (1..MAX_LINES).map(|story| format!("/{}{story}\n", "story-".repeat(16)));
        write((String::from_iter(stories) + "/first\n/second\n/third").as_bytes(), 2);
        assert_eq!(hidden(), [true, true, false]);
        assert!(matches!(&hide_file.problems()[..], [only] if only.starts_with("line 1001 is ignored")));
    }
}
