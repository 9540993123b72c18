//! Makes a view of a record's fields.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

use super::fault::Fault;
use super::fields::{Fields, Role};
use super::pages::Rewriter;
use super::site::{self, MAX_GROUP_BYTES};
use super::text::{Text, to_str};
use super::time::{Time, TimeParser};
use super::{Filter, Notes, Settings, TimeField};
use crate::engine::{Timestamp, View};

/// Why a record gives no view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoView {
    Filtered(Filter),
    Rejected(Fault),
}

impl From<Fault> for NoView {
    fn from(fault: Fault) -> Self {
        Self::Rejected(fault)
    }
}

pub struct ViewMaker {
    pub notes: Notes,
    checks_request: bool,
    checks_url: bool,
    times: TimeParser,
    hasher: SipHasher13,
    rewriter: Rewriter,
    url: Buffers,
    group: Buffers,
    scratch: Vec<u8>,
}

/// Room for a field that cannot be borrowed from the record.
#[derive(Default)]
struct Buffers {
    bytes: Vec<u8>,
    text: String,
}

impl ViewMaker {
    pub fn new(settings: &Settings, visitor_key: [u8; 16]) -> Self {
        Self {
            notes: Notes::default(),
            checks_request: settings.pages.needs_details(),
            checks_url: settings.pages.needs_url(),
            times: TimeParser::new(settings.time_format.clone(), settings.time_zone),
            hasher: SipHasher13::new_with_key(&visitor_key),
            rewriter: Rewriter::default(),
            url: Buffers::default(),
            group: Buffers::default(),
            scratch: Vec::new(),
        }
    }

    #[inline]
    pub fn make<'a>(
        &'a mut self,
        fields: &Fields<'a>,
        kafka_time: Option<Timestamp>,
        settings: &Settings,
    ) -> Result<View<'a>, NoView> {
        if self.checks_request
            && let Some(filter) = settings.pages.refuses(fields)
        {
            return Err(NoView::Filtered(filter));
        }
        let mut url = url(fields, &mut self.url)?;
        let mut time = match settings.time_field {
            TimeField::Kafka => Time { instant: kafka_time.ok_or(Fault::NoKafkaTime)?, zoneless: false },
            _ => time(fields, settings, &mut self.times, &mut self.scratch)?,
        };
        let stand_in = kafka_time.zip(settings.max_skew).and_then(|(kafka_time, max_skew)| {
            ((time.instant - kafka_time).0.saturating_abs() > max_skew.0).then_some(kafka_time)
        });
        time.instant = stand_in.unwrap_or(time.instant);
        if !(Timestamp::EARLIEST..=Timestamp::LATEST).contains(&time.instant) {
            return Err(Fault::TimeOutOfRange.into());
        }
        let mut rewrites = None;
        if self.checks_url {
            let (page, applied) = self.rewriter.page(url, &settings.pages).map_err(NoView::Filtered)?;
            (url, rewrites) = (page, Some(applied));
        }
        if url.len() > settings.max_url_bytes {
            return Err(Fault::LongUrl.into());
        }
        let group = if settings.group_by.is_some() { group(fields, settings, &mut self.group)? } else { "" };
        let visitor = match settings.visitor_field {
            Some(_) => visitor(fields, settings, self.hasher, &mut self.scratch)?,
            None => None,
        };

        self.notes.skewed += u64::from(stand_in.is_some());
        self.notes.zoneless += u64::from(time.zoneless);
        for (count, applied) in self.notes.rewritten.iter_mut().zip(rewrites.into_iter().flatten()) {
            *count += u64::from(applied);
        }
        Ok(View { time: time.instant, url, group, visitor })
    }
}

#[inline]
fn url<'a>(fields: &Fields<'a>, buffers: &'a mut Buffers) -> Result<&'a str, Fault> {
    let role = fields.page_role().ok_or(Fault::NoUrl)?;
    let page = fields.get(role).ok_or(Fault::NoUrl)?;
    let bytes = match fields.get(Role::Query) {
        Some(query) if role == Role::Path && query.raw != b"?" && !page.raw.contains(&b'?') => {
            join(page, b'?', query, &mut buffers.bytes)?
        }
        _ => page.bytes(&mut buffers.bytes)?,
    };
    Ok(to_str(bytes, &mut buffers.text))
}

#[inline]
fn time(
    fields: &Fields<'_>,
    settings: &Settings,
    parser: &mut TimeParser,
    scratch: &mut Vec<u8>,
) -> Result<Time, Fault> {
    let is_clock = |time: Text<'_>| matches!(time.raw, [_, b':', ..] | [_, _, b':', ..]);
    let text = match (fields.get(Role::Date), fields.get(Role::Time)) {
        (Some(date), Some(time)) if is_clock(time) => join(date, b' ', time, scratch)?,
        (_, Some(time)) => time.bytes(scratch)?,
        (Some(date), None) if settings.time_field == TimeField::Detected => date.bytes(scratch)?,
        _ => return Err(Fault::NoTime),
    };
    parser.parse(text, fields.layout)
}

/// Adds the separator unless `second` starts with it.
fn join<'a>(
    first: Text<'_>,
    separator: u8,
    second: Text<'_>,
    out: &'a mut Vec<u8>,
) -> Result<&'a [u8], Fault> {
    out.clear();
    first.append_to(out)?;
    if second.raw.first() != Some(&separator) {
        out.push(separator);
    }
    second.append_to(out)?;
    Ok(out)
}

fn group<'a>(fields: &Fields<'a>, settings: &Settings, buffers: &'a mut Buffers) -> Result<&'a str, Fault> {
    let group = if settings.groups_by_site() {
        site(fields, &mut buffers.bytes)?
    } else {
        fields.get(Role::Group).map_or(Ok(&[][..]), |text| text.bytes(&mut buffers.bytes))?
    };
    Some(to_str(group, &mut buffers.text))
        .filter(|group| group.len() <= MAX_GROUP_BYTES)
        .ok_or(Fault::LongGroup)
}

/// The host of an absolute URL, or else the host field. Shippers put their own machine's name in that.
fn site<'a>(fields: &Fields<'_>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Fault> {
    buffer.clear();
    if let Some(url) = fields.get(Role::Url).filter(|url| !url.raw.starts_with(b"/")) {
        url.append_to(buffer)?;
        buffer.truncate(site::split_origin(buffer).0.len());
    }
    if let Some(host) = fields.get(Role::Host).filter(|_| buffer.is_empty()) {
        host.append_to(buffer)?;
    }
    buffer.make_ascii_lowercase();
    Ok(site::host(buffer))
}

/// Stored state holds these hashes, so what goes into them must never change.
fn visitor(
    fields: &Fields<'_>,
    settings: &Settings,
    mut hasher: SipHasher13,
    scratch: &mut Vec<u8>,
) -> Result<Option<u64>, Fault> {
    let is_client = settings.visitor_is_client();
    let Some(identity) = fields.get(if is_client { Role::Address } else { Role::Visitor }) else {
        return Ok(None);
    };
    let identity = identity.bytes(scratch)?;
    hasher.write(if is_client { site::client(identity) } else { identity });
    if let Some(agent) = fields.get(Role::Agent).filter(|_| is_client) {
        hasher.write(&[0]);
        hasher.write(agent.bytes(scratch)?);
    }
    Ok(Some(hasher.finish()))
}
