//! Turns rows of raw values into the columns that the lists count, one column at a time.

use siphasher::sip::SipHasher13;

use super::batch::{Batch, Columns, Fate};
use super::derive::Scratch;
use super::notes::Notes;
use super::outcome::{Filter, Rewrite};
use super::pages::Rewriter;
use super::plan::{BLANK, Column, Evidence, NumberSource, Test, URL};
use super::reader::voter;
use super::rows::{NO_SUM, Rows, Trouble};
use super::settings::Settings;
use crate::decode::{Layout, Rejection};
use crate::engine::{Dictionary, MAX_VALUES, Memo, TextId};

/// For the dictionary and all that is remembered of its texts.
const FULL_BYTES: usize = 16 << 20;

pub struct Viewer {
    settings: Settings,
    visitors: SipHasher13,
    rewriter: Rewriter,
    pub dictionary: Dictionary,
    /// What follows from the texts seen so far: for the page, and for each column and number.
    pages: Memo<Page>,
    maps: Vec<Memo<TextId>>,
    numbers: Vec<Memo<u64>>,
    page_hashes: Memo<u64>,
    scratch: Scratch,
    columns: Columns,
    /// For each row, the rules that changed its URL.
    rewrites: Vec<u16>,
    notes: Notes,
}

/// What the page rules make of a URL.
#[derive(Clone, Copy, Debug, Default)]
struct Page {
    id: TextId,
    dropped_by: Option<Filter>,
    /// A bit for each of `Rewrite::ALL`.
    rewrites: u16,
}

impl Viewer {
    pub fn new(settings: &Settings, visitor_key: [u8; 16]) -> Self {
        let plan = &settings.plan;
        Self {
            visitors: SipHasher13::new_with_key(&visitor_key),
            rewriter: Rewriter::new(settings.pages.clone()),
            dictionary: Dictionary::default(),
            pages: Memo::default(),
            maps: plan.columns.iter().map(|_| Memo::default()).collect(),
            numbers: plan.numbers.iter().map(|_| Memo::default()).collect(),
            page_hashes: Memo::default(),
            scratch: Scratch::default(),
            columns: Columns::default(),
            rewrites: Vec::new(),
            notes: Notes::default(),
            settings: settings.clone(),
        }
    }

    /// With what was noticed about the rows.
    pub fn view<'a>(&'a mut self, rows: &'a Rows) -> (Batch<'a>, Notes) {
        self.notes = rows.notes;
        self.columns.start(&self.settings.plan, rows.len());
        for (row, trouble) in &rows.troubles {
            match trouble {
                Trouble::Filtered(filter) => self.columns.fates[*row as usize] = Fate::Filtered(*filter),
                Trouble::Rejected(rejection) => self.columns.reject(*row as usize, (**rejection).clone()),
                Trouble::Faulty(_) | Trouble::FaultyCondition(_) => {}
            }
        }
        (0..self.settings.plan.columns.len()).for_each(|index| self.fill_column(index, rows));
        self.reject_faults(rows, true);
        self.note_fields(0..self.settings.plan.common_fields);
        self.test();
        self.reject_faults(rows, false);
        self.select(rows);
        self.fill_numbers(rows);
        self.note_events();
        let Self { columns, settings: Settings { plan, .. }, dictionary, notes, .. } = self;
        (Batch { rows, columns, plan, dictionary }, *notes)
    }

    /// Whether it is time to seal all counters, and then to `forget`.
    pub fn is_full(&self) -> bool {
        let memos = self.maps.iter().map(Memo::bytes).chain(self.numbers.iter().map(Memo::bytes));
        self.dictionary.bytes() + self.pages.bytes() + self.page_hashes.bytes() + memos.sum::<usize>()
            >= FULL_BYTES
    }

    /// No id means anything after this.
    pub fn forget(&mut self) {
        self.dictionary.clear();
        self.pages.clear();
        self.maps.iter_mut().for_each(Memo::clear);
        self.numbers.iter_mut().for_each(Memo::clear);
        self.page_hashes.clear();
    }

    fn fill_column(&mut self, index: usize, rows: &Rows) {
        let Self { settings, dictionary, rewriter, columns: Columns { texts, fates, .. }, .. } = self;
        let (earlier, [out, ..]) = texts.split_at_mut(index) else { return };
        let pairs =
            |first: usize, second: usize| earlier[first].iter().copied().zip(earlier[second].iter().copied());
        match settings.plan.columns[index] {
            Column::Blank => {}
            Column::Read(text) => {
                rows.texts.get(text).into_iter().for_each(|texts| dictionary.add_all(texts, out));
                out.resize(rows.len(), TextId::EMPTY);
                let mut values = Vec::new();
                for set in rows.sets.iter().filter(|set| set.text == text) {
                    values.clear();
                    values.extend(set.values.clone().map(|value| dictionary.add(rows.set_values.get(value))));
                    out[set.row] = dictionary.add_set(&mut values);
                }
            }
            Column::Either(first, second) => out.extend(pairs(first, second).map(|pair| match pair {
                (TextId::EMPTY, id) | (id, _) => id,
            })),
            Column::If(test, value) => out.extend(pairs(test, value).map(|(test, value)| match test {
                TextId::EMPTY => test,
                _ if dictionary.has_sets() && dictionary.values(&test).len() > MAX_VALUES => test,
                _ => value,
            })),
            Column::Settled(column) => out.extend(
                earlier[column].iter().map(|&id| if id == TextId::PRESENT { TextId::EMPTY } else { id }),
            ),
            Column::Map(ref function, first, second) => {
                let memo = &mut self.maps[index];
                out.extend(pairs(first, second).map(|(first, second)| {
                    memo.get(first, second, || function.apply([first, second], dictionary, &mut self.scratch))
                }));
            }
            Column::Page(hosts) => {
                self.rewrites.clear();
                for ((url, host), fate) in pairs(URL, hosts).zip(fates) {
                    let page = self.pages.get(url, host, || page_of(url, host, rewriter, dictionary));
                    if let Some(filter) = page.dropped_by {
                        *fate = Fate::Filtered(filter);
                        self.notes.dropped[filter as usize] += 1;
                    }
                    self.notes.hostless +=
                        u64::from(hosts != BLANK && host == TextId::EMPTY && page.id != TextId::EMPTY);
                    self.rewrites.push(page.rewrites);
                    out.push(page.id);
                }
            }
        }
        out.resize(rows.len(), TextId::EMPTY);
    }

    fn reject_faults(&mut self, rows: &Rows, in_conditions: bool) {
        for &(row, ref trouble) in &rows.troubles {
            match (trouble, in_conditions) {
                (Trouble::FaultyCondition(fault), true) | (Trouble::Faulty(fault), false) => {
                    self.columns.reject(row as usize, fault.rejection(&self.settings.input));
                }
                _ => {}
            }
        }
    }

    fn test(&mut self) {
        let Self { settings, columns: Columns { texts, fates, unmatched, .. }, .. } = self;
        for test in &settings.plan.tests {
            let rows = unmatched.iter_mut().zip(&mut *fates);
            for (&holds, (unmatched, fate)) in texts[test.column].iter().zip(rows) {
                *unmatched |= if holds == TextId::EMPTY { test.lists } else { 0 };
                if test.lists == 0 && holds == TextId::EMPTY && *fate == Fate::Event {
                    *fate = Fate::Filtered(Filter::Where);
                    self.notes.dropped[Filter::Where as usize] += 1;
                }
            }
        }
    }

    /// Finds the events, and the lists that do not take each.
    fn select(&mut self, rows: &Rows) {
        let Self { settings: Settings { input, plan, .. }, dictionary, columns, .. } = self;
        let limit = input.max_url_bytes;
        for row in Vec::from_iter(dictionary.longer_than(limit, &columns.texts[plan.page])) {
            let advice = "Raise --max-url-bytes, or shorten URLs with --query drop.";
            let rejection = Rejection::too_large(format!("the URL is over --max-url-bytes ({limit})"));
            columns.reject(row, rejection.advising(advice));
        }
        let Columns { texts, fates, events, unmatched, unasked, missed, refused, .. } = columns;
        events.extend((0..).zip(&*fates).filter(|(_, fate)| **fate == Fate::Event).map(|(row, _)| row));
        missed.clone_from(unmatched);
        for &row in rows.others.iter().filter(|&&row| fates[row as usize] == Fate::Event) {
            let names_it =
                |test: &&Test| test.event_name.is_some_and(|it| texts[it][row as usize] != TextId::EMPTY);
            let named =
                plan.tests.iter().filter(names_it).map(|it| if it.lists == 0 { u64::MAX } else { it.lists });
            let asking = named.fold(plan.asking, |all, lists| all | lists);
            unasked.push((row, !asking));
            missed[row as usize] |= !asking;
        }
        for (list, slots) in plan.lists.iter().enumerate() {
            let (subjects, bit) = (&texts[slots.key.unwrap_or(plan.page)], 1 << list);
            if slots.key.is_some() || !input.needs_url {
                for ((missed, refused), &subject) in missed.iter_mut().zip(&mut *refused).zip(subjects) {
                    let lacks = if subject == TextId::EMPTY { bit & !*missed } else { 0 };
                    *missed |= lacks;
                    *refused |= if slots.key.is_some() { 0 } else { lacks };
                }
            }
            let mut refuse = |row: usize| {
                refused[row] |= bit & !missed[row];
                missed[row] |= bit;
            };
            let is_crowded =
                |&row: &usize| plan.has_too_many(list, |it| dictionary.values(&texts[it][row]).len());
            (0..if dictionary.has_sets() { rows.len() } else { 0 }).filter(is_crowded).for_each(&mut refuse);
            for (column, limit) in [(slots.key, slots.max_key_bytes), (slots.group, slots.max_group_bytes)] {
                column.inspect(|&column| dictionary.longer_than(limit, &texts[column]).for_each(&mut refuse));
            }
        }
        for &(row, _) in unasked.iter().filter(|&&(row, _)| texts[plan.page][row as usize] == TextId::EMPTY) {
            let keyless = plan.lists.iter().enumerate().filter(|(_, slots)| slots.key.is_none());
            keyless.for_each(|(list, _)| refused[row as usize] &= !(1 << list));
        }
    }

    fn fill_numbers(&mut self, rows: &Rows) {
        let Self { settings: Settings { plan, .. }, dictionary, columns, visitors, .. } = self;
        for (index, number) in plan.numbers.iter().enumerate() {
            let (out, unclear) = (&mut columns.numbers[index], &mut self.notes.unclear_numbers);
            match number.source {
                NumberSource::Read(_) => out.extend_from_slice(rows.numbers.get(index).map_or(&[], |it| it)),
                NumberSource::Column(column) => out.extend(columns.texts[column].iter().map(|&value| {
                    let of =
                        || number.kind.of(dictionary.get(value).as_bytes(), Layout::Json, visitors, unclear);
                    self.numbers[index].get(value, TextId::EMPTY, of)
                })),
            }
            out.resize(rows.len(), 0);
        }
        columns.has_ids = columns.numbers[plan.id].iter().any(|&id| id != 0);
        let ids = columns.numbers[plan.id].iter_mut().zip(&columns.texts[plan.page]);
        for (id, &page) in ids.filter(|(id, _)| **id != 0) {
            *id ^= self.page_hashes.get(page, TextId::EMPTY, || {
                SipHasher13::new_with_keys(1, 1).hash(dictionary.get(page).as_bytes())
            });
        }
        let lists = plan.lists.iter().zip(&mut columns.voters);
        for (slots, voters) in lists.filter(|(slots, _)| !slots.labels.is_empty()) {
            voters.extend_from_slice(&rows.voters);
            voters.resize(rows.len(), 0);
            // Leaving out an ID must not make one person many.
            let visitors = slots.visitor.iter().flat_map(|&number| &columns.numbers[number]);
            for (by_address, &visitor) in voters.iter_mut().zip(visitors) {
                *by_address = voter(if visitor == 0 { (*by_address).into() } else { visitor });
            }
        }
    }

    fn note_fields(&mut self, fields: std::ops::Range<usize>) {
        let Self { settings: Settings { plan, .. }, columns, notes, .. } = self;
        let rows = || (0..).zip(&columns.fates).filter(|(_, fate)| **fate == Fate::Event).map(|(row, _)| row);
        for index in fields.filter(|_| rows().next().is_some()) {
            let is_found = rows().any(|row: usize| match plan.fields[index].1 {
                Evidence::Column(column) => columns.texts[column][row] != TextId::EMPTY,
                Evidence::Number(it) => columns.numbers[it][row] != plan.numbers[it].kind.missing(),
            });
            notes.fields_sought |= 1 << index;
            notes.fields_found |= u128::from(is_found) << index;
        }
    }

    /// It also turns the sums that are none into 0.
    fn note_events(&mut self) {
        self.note_fields(self.settings.plan.common_fields..self.settings.plan.fields.len());
        let Self { settings: Settings { plan, .. }, columns, notes, rewrites, .. } = self;
        let events = || columns.events.iter().map(|&row| row as usize);
        let all = u64::MAX >> (u64::BITS as usize - plan.lists.len());
        let unasked = columns.unasked.iter().filter(|(_, lists)| lists & all == all).count();
        notes.dropped[Filter::Event as usize] += unasked as u64;
        notes.events += (columns.events.len() - unasked) as u64;
        notes.lists_served |=
            events().fold(0, |served, row| served | !columns.missed[row] | columns.refused[row]);
        for applied in events().filter_map(|row| rewrites.get(row)).filter(|&&applied| applied != 0) {
            (0..Rewrite::ALL.len()).for_each(|rule| notes.rewritten[rule] += u64::from(applied >> rule & 1));
        }
        let sums = (0_u32..).zip(&plan.lists).filter_map(|(list, slots)| Some((list, slots.sum?)));
        if sums.clone().any(|(_, sum)| columns.numbers[sum].contains(&NO_SUM)) {
            let Columns { numbers, missed, .. } = &*columns;
            let is_bad = |&row: &usize| {
                sums.clone().any(|(list, sum)| numbers[sum][row] == NO_SUM && missed[row] >> list & 1 == 0)
            };
            notes.bad_sums += events().filter(is_bad).count() as u64;
            for (_, number) in sums {
                columns.numbers[number].iter_mut().filter(|sum| **sum == NO_SUM).for_each(|sum| *sum = 0);
            }
        }
    }
}

fn page_of(url: TextId, host: TextId, rewriter: &mut Rewriter, dictionary: &mut Dictionary) -> Page {
    if url == TextId::EMPTY {
        return Page::default();
    }
    match rewriter.page(dictionary.get(url), dictionary.get(host).as_bytes()) {
        Ok((page, applied)) => {
            let rewrites = applied.iter().rev().fold(0, |bits, &applied| bits << 1 | u16::from(applied));
            Page { id: dictionary.add_unless_it_is(url, page), dropped_by: None, rewrites }
        }
        Err(filter) => Page { dropped_by: Some(filter), ..Page::default() },
    }
}
