//! The first stage: turns the views that one list gets from one partition into partials.
//!
//! Counting a view only files its row under its run of windows. Sealing sums each run's rows by page.

mod copies;
mod sealer;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::copies::take_copies;
pub use self::sealer::{Sealer, shard_of};
use super::dictionary::{Dictionary, TextId};
use super::frontier::Frontier;
use super::partial::{CounterState, Header, PERIOD, Partial, period_of};
use super::records::{Verdict, Verdicts, Views, Voter};
use super::settings::Settings;
use super::time::{Span, Timestamp};
use super::watermark::Watermark;
use super::windows::{Run, WindowId, Windows};

/// After deleted records, every window that begins before the watermark has moved so often may lack views.
/// The first records that are left may be stragglers, which say little of how far the lost ones reached.
const MOVES_AFTER_A_GAP: u16 = 8;
const CALM_ROWS: usize = 64;

#[derive(Debug)]
pub struct Counter {
    /// All views that it has sealed, copies included, and the verdicts that were not on time.
    sealed_views: u64,
    odd: Verdicts,
    watermark: Watermark,
    windows: Windows,
    delay: Span,
    early_every: Option<Span>,
    shows_open_windows: bool,
    label_names: Vec<String>,
    rankers: u32,
    /// For how long rankers are to remember the IDs of the rows that no draft has yet.
    periods: Run,
    /// They move on by so many at once, since no sum reaches across a move.
    stride: i64,
    after_gap: bool,
    gap_watch: u16,
    /// As the rankers know it. They hear of a move only if it can cause a result.
    announced: Frontier,
    /// A ranking may be waiting for the next move.
    is_move_awaited: bool,
    unsealed: Unsealed,
}

/// Everything since the last seal.
#[derive(Debug, Default)]
struct Unsealed {
    /// The columns of all rows.
    urls: Vec<TextId>,
    groups: Vec<TextId>,
    visitors: Vec<u64>,
    sums: Vec<u64>,
    ids: Vec<u64>,
    labels: Vec<Vec<TextId>>,
    voters: Vec<Voter>,
    /// Each with the row that caused it.
    drafts: Vec<(Draft, u32)>,
    /// The rows that no draft has yet: by run, and for their votes in input order.
    waiting: Vec<Vec<u32>>,
    runs: BTreeMap<Run, usize>,
    voting: Vec<u32>,
    /// The last run of an even and of an odd slice: around a slice's edge, views alternate.
    last_runs: [Option<(Run, usize)>; 2],
    had_views: bool,
}

/// A step whose rows are not summed yet.
#[derive(Debug)]
enum Draft {
    Views { run: Run, periods: Run, rows: Vec<u32> },
    Votes(Vec<u32>),
    Advance(Timestamp),
    Incomplete(Run),
}

impl Counter {
    pub fn new(settings: &Settings, rankers: u32, state: CounterState) -> Self {
        let periods = (settings.dedupe_for.0 as u64).div_ceil(PERIOD.0 as u64);
        let stride = (periods / 20).clamp(1, 6);
        let mut counter = Self {
            sealed_views: 0,
            odd: Verdicts::default(),
            watermark: Watermark::new(settings),
            windows: settings.shape.windows,
            delay: settings.delay,
            early_every: settings.rules.early_every,
            shows_open_windows: settings.rules.shows_open_windows(),
            label_names: settings.rules.labels.clone(),
            rankers,
            periods: Run {
                first: WindowId(0),
                last: WindowId((periods.next_multiple_of(stride) + stride - 1) as i64),
            },
            stride: stride as i64,
            after_gap: false,
            gap_watch: 0,
            announced: Frontier::default(),
            is_move_awaited: true,
            unsealed: Unsealed::default(),
        };
        counter.resume(state);
        counter
    }

    /// Makes a sealed counter that of another partition.
    pub fn resume(&mut self, state: CounterState) {
        self.watermark.resume(state.watermark, state.last_closed);
        self.announced = *self.watermark.frontier();
        (self.after_gap, self.gap_watch) = (state.after_gap, state.gap_watch.min(MOVES_AFTER_A_GAP));
    }

    /// Counts these rows of `views`, in order. One that the list does not take still moves the watermark and
    /// keeps the partition active. `odd` is told of each view that is not on time.
    pub fn count(
        &mut self,
        views: &Views<'_>,
        mut rows: &[u32],
        takes: impl Fn(usize) -> bool,
        mut odd: impl FnMut(u32, Verdict),
    ) {
        let (base, has_labels) = (self.unsealed.append(views), !views.labels.is_empty());
        while let Some(&index) = rows.split_off_first() {
            let (time, row) = (views.times[index as usize], base + index);
            let before = self.watermark.get();
            let (verdict, run) = self.watermark.place(time, views.arrivals[index as usize]);
            let is_in_time = matches!(verdict, Verdict::OnTime | Verdict::Correction);
            self.unsealed.had_views |= is_in_time;
            if !self.unsealed.ids.is_empty() {
                self.follow_period(row);
            }
            let is_taken = takes(index as usize);
            if is_taken && verdict != Verdict::OnTime {
                self.odd.add(verdict);
                odd(index, verdict);
            }
            if is_taken && is_in_time {
                if verdict == Verdict::Correction && self.shows_open_windows {
                    self.draft_correction(run, row);
                } else {
                    self.unsealed.rows_of(run).push(row);
                }
                if has_labels {
                    self.unsealed.voting.push(row);
                }
            }
            if self.watermark.get() != before || (self.after_gap && is_in_time) {
                self.follow_move(time, before, row);
            }
            if is_in_time {
                rows = &rows[self.count_calm(views, rows, base, &takes)..];
            }
        }
    }

    /// Most rows only join the newest slice. Returns how many of the first have.
    fn count_calm(
        &mut self,
        views: &Views<'_>,
        rows: &[u32],
        base: u32,
        takes: impl Fn(usize) -> bool,
    ) -> usize {
        let Some((run, calm)) = self.watermark.calm() else { return 0 };
        let (mut newest, mut taken, mut len, mut counted) = (Timestamp::BEFORE_ALL, [0; CALM_ROWS], 0, 0);
        for &index in rows.iter().take(CALM_ROWS) {
            let time = views.times[index as usize];
            if !calm.contains(&time) || time > views.arrivals[index as usize] {
                break;
            }
            // A branch would be mispredicted where the list has a condition.
            (taken[len], len) = (base + index, len + usize::from(takes(index as usize)));
            (newest, counted) = (newest.max(time), counted + 1);
        }
        self.watermark.note_newest(newest);
        self.unsealed.rows_of(run).extend_from_slice(&taken[..len]);
        self.unsealed.voting.extend_from_slice(&taken[..if views.labels.is_empty() { 0 } else { len }]);
        counted
    }

    /// Moves the watermark as a record at `time` would.
    pub fn pass(&mut self, time: Timestamp) {
        let before = self.watermark.get();
        self.watermark.place(time, time);
        self.follow_move(time, before, self.rows());
    }

    /// Reading starts at `time`, so the windows that began before it lack views.
    pub fn start_at(&mut self, time: Timestamp) {
        self.mark_incomplete(WindowId::BEFORE_ALL, self.windows.last_started(time - Span(1)), self.rows());
    }

    /// Records that belong here will never be read: retention took them, perhaps before reading began.
    pub fn note_gap(&mut self) {
        (self.after_gap, self.gap_watch) = (true, MOVES_AFTER_A_GAP);
    }

    /// The partition has no more views, ever.
    pub fn finish(&mut self) {
        self.close_gap(WindowId::AFTER_ALL);
        self.watermark.move_to(Timestamp::AFTER_ALL);
    }

    /// How many rows it has been given since the last seal.
    pub fn rows(&self) -> u32 {
        self.unsealed.urls.len() as u32
    }

    pub fn is_empty(&self) -> bool {
        self.rows() == 0
            && self.unsealed.drafts.is_empty()
            && self.watermark.get() == self.announced.watermark
    }

    /// About how much memory sealing gives back. Events' IDs add up to half as much again, but fewer rows in a
    /// partial would cost more than they do.
    pub fn bytes_held(&self) -> usize {
        let Unsealed { urls, groups, visitors, sums, labels, voters, drafts, .. } = &self.unsealed;
        let texts = urls.len() * (2 + 2 * labels.len()) + groups.len();
        4 * texts + 8 * (visitors.len() + sums.len()) + 2 * voters.len() + 64 * drafts.len()
    }

    /// Hands each ranker one partial, or more if one would be too large. With each comes, for every step, the
    /// row that caused it. A report in `header` gets the counter's state filled in.
    pub fn seal(
        &mut self,
        header: &Header,
        dictionary: &Dictionary,
        sealer: &mut Sealer,
        mut send: impl FnMut(u32, Partial, Vec<u32>),
    ) {
        if let Some(now) = header.clock.filter(|_| header.at_end) {
            self.close_gap(self.windows.last_started(now));
        }
        self.announce(WindowId::AFTER_ALL, self.rows());
        let mut header = header.clone();
        header.report.iter_mut().for_each(|report| report.counter = self.state());
        let (mut unsealed, labels) = (std::mem::take(&mut self.unsealed), self.label_names.clone());
        let blank = Partial { header, had_views: unsealed.had_views, labels, ..Partial::default() };
        for (draft, _) in &unsealed.drafts {
            self.sealed_views += if let Draft::Views { rows, .. } = draft { rows.len() as u64 } else { 0 };
        }
        let copies = take_copies(&mut unsealed);
        for ranker in 0..self.rankers {
            let mut send = |partial, causes| send(ranker, partial, causes);
            sealer.seal(&unsealed, &copies, dictionary, (ranker, self.rankers), blank.clone(), &mut send);
        }
        self.is_move_awaited = true;
    }

    /// Of all views that it has taken. It must be sealed.
    pub fn verdicts(&self) -> Verdicts {
        Verdicts { on_time: self.sealed_views - self.odd.corrected, ..self.odd }
    }

    pub fn state(&self) -> CounterState {
        let (Frontier { watermark, closed, .. }, Self { after_gap, gap_watch, .. }) =
            (*self.watermark.frontier(), self);
        CounterState { watermark, last_closed: closed, after_gap: *after_gap, gap_watch: *gap_watch }
    }

    /// The newest event time so far, as far as arrival times confirm it.
    pub fn newest(&self) -> Timestamp {
        self.watermark.newest()
    }

    /// The record at `time` found the watermark at `before`.
    #[inline(never)]
    fn follow_move(&mut self, time: Timestamp, before: Timestamp, row: u32) {
        let (known, now) = (self.announced, *self.watermark.frontier());
        if self.gap_watch > 0 {
            (self.after_gap, self.gap_watch) = (false, self.gap_watch - u16::from(now.watermark > before));
            self.mark_incomplete(known.closed + 1, self.windows.last_started(time + self.delay), row);
        }
        self.after_gap = false;
        let ranks_early = self.early_every.is_some_and(|every| now.watermark.passes_multiple(before, every));
        let fires_or_ranks = self.is_move_awaited || (now.fired, now.passed) != (known.fired, known.passed);
        if now.watermark > before
            && (ranks_early || now.closed > known.closed || (self.shows_open_windows && fires_or_ranks))
        {
            // An early ranking shows unfired windows.
            let shown = if self.shows_open_windows { now.fired } else { now.closed };
            self.announce(if ranks_early { WindowId::AFTER_ALL } else { shown }, row);
        }
    }

    /// It causes results of its own, so it joins no other view. Only a later move may rank its windows.
    #[inline(never)]
    fn draft_correction(&mut self, run: Run, row: u32) {
        if self.announced.watermark < self.watermark.get() {
            self.announce(self.watermark.frontier().fired, row);
        }
        self.unsealed.drafts.push((Draft::Views { run, periods: self.periods, rows: vec![row] }, row));
        self.is_move_awaited = true;
    }

    /// The rankers must get the waiting views before a watermark that would make them forget their IDs.
    fn follow_period(&mut self, row: u32) {
        let moved = period_of(self.watermark.get()).0 - self.periods.first.0;
        if !(0..self.stride).contains(&moved) {
            self.draft_views(WindowId::AFTER_ALL, row);
            self.periods = self.periods.later_by(moved - moved.rem_euclid(self.stride));
        }
    }

    /// Drafts the watermark, after the views whose first window is `shown` or an earlier one.
    fn announce(&mut self, shown: WindowId, row: u32) {
        // Any ranking shows the votes of all views so far, and votes follow their views.
        let voting = std::mem::take(&mut self.unsealed.voting);
        self.draft_views(if voting.is_empty() { shown } else { WindowId::AFTER_ALL }, row);
        self.unsealed.drafts.extend((!voting.is_empty()).then_some((Draft::Votes(voting), row)));
        let before = std::mem::replace(&mut self.announced, *self.watermark.frontier());
        if self.announced.watermark > before.watermark {
            self.unsealed.drafts.push((Draft::Advance(self.announced.watermark), row));
            self.is_move_awaited = false;
        }
    }

    fn draft_views(&mut self, shown: WindowId, row: u32) {
        let Unsealed { drafts, waiting, runs, last_runs, .. } = &mut self.unsealed;
        while let Some(entry) = runs.first_entry().filter(|entry| entry.key().first <= shown) {
            let (run, place) = entry.remove_entry();
            let rows = std::mem::take(&mut waiting[place]);
            drafts.push((Draft::Views { run, periods: self.periods, rows }, row));
            *last_runs = [None; 2];
        }
    }

    /// Ends a gap that no record has followed. What was lost may be in any open window up to `last`.
    fn close_gap(&mut self, last: WindowId) {
        if std::mem::take(&mut self.after_gap) {
            self.gap_watch = 0;
            self.mark_incomplete(self.watermark.frontier().closed + 1, last, self.rows());
        }
    }

    fn mark_incomplete(&mut self, first: WindowId, last: WindowId, row: u32) {
        self.unsealed.drafts.push((Draft::Incomplete(Run { first, last }), row));
        self.is_move_awaited = true;
    }
}

impl Unsealed {
    /// Returns the number of the first new row.
    fn append(&mut self, views: &Views<'_>) -> u32 {
        let base = self.urls.len() as u32;
        self.urls.extend_from_slice(views.urls);
        self.groups.extend_from_slice(views.groups);
        self.visitors.extend_from_slice(views.visitors);
        self.sums.extend_from_slice(views.sums);
        if !views.ids.is_empty() {
            self.ids.resize(base as usize, 0);
            self.ids.extend_from_slice(views.ids);
        }
        self.voters.extend_from_slice(views.voters);
        self.labels.resize_with(views.labels.len(), Vec::new);
        self.labels.iter_mut().zip(&views.labels).for_each(|(column, more)| column.extend_from_slice(more));
        base
    }

    fn rows_of(&mut self, run: Run) -> &mut Vec<u32> {
        let place = match self.last_runs[run.last.0 as usize & 1] {
            Some((last, place)) if last == run => place,
            _ => self.place_of(run),
        };
        &mut self.waiting[place]
    }

    #[inline(never)]
    fn place_of(&mut self, run: Run) -> usize {
        let place = *self.runs.entry(run).or_insert_with(|| {
            self.waiting.push(Vec::new());
            self.waiting.len() - 1
        });
        self.last_runs[run.last.0 as usize & 1] = Some((run, place));
        place
    }
}
