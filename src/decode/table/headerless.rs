//! Rows in a vendor's standard order of columns, which need no header. On Kafka they have none.

use memchr::memchr_iter;

use super::{Dialect, Table};
use crate::decode::fault::Fault;
use crate::decode::fields::Fields;
use crate::decode::mapping::Mapping;
use crate::decode::settings::Layout;
use crate::decode::text::{starts_like, words};

const IIS: &str = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) \
                   cs(Referer) sc-status sc-substatus sc-win32-status time-taken";
const IIS_7: &str = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip \
                     cs(User-Agent) sc-status sc-substatus sc-win32-status time-taken";
const CLOUDFRONT: &str = "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status \
                          cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type \
                          x-edge-request-id x-host-header";
const SNOWPLOW_COLUMNS: usize = 131;
const SNOWPLOW: [(usize, &str); 19] = [
    (0, "app_id"),
    (1, "platform"),
    (3, "collector_tstamp"),
    (4, "dvce_created_tstamp"),
    (5, "event"),
    (12, "user_id"),
    (13, "user_ipaddress"),
    (15, "domain_userid"),
    (17, "network_userid"),
    (18, "geo_country"),
    (29, "page_url"),
    (30, "page_title"),
    (33, "page_urlhost"),
    (35, "page_urlpath"),
    (36, "page_urlquery"),
    (77, "useragent"),
    (123, "domain_sessionid"),
    (124, "derived_tstamp"),
    (126, "event_name"),
];

pub struct Headerless {
    iis: [Table; 2],
    cloudfront: Table,
    snowplow: Table,
}

impl Headerless {
    pub fn new(mapping: &Mapping) -> Self {
        let table = |layout, separator, names: &mut dyn Iterator<Item = &str>| Table {
            layout,
            dialect: Dialect { separator, quotes: false },
            columns: names.map(|name| mapping.flat(name.as_bytes())).collect(),
        };
        let snowplow = |index| SNOWPLOW.iter().find(|(at, _)| *at == index).map_or("", |(_, name)| name);
        Self {
            iis: [IIS, IIS_7].map(|names| table(Layout::W3c, b' ', &mut names.split(' '))),
            cloudfront: table(Layout::CloudFront, b'\t', &mut CLOUDFRONT.split(' ')),
            snowplow: table(Layout::Snowplow, b'\t', &mut (0..SNOWPLOW_COLUMNS).map(snowplow)),
        }
    }

    pub fn read<'a>(&self, row: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> Result<(), Fault> {
        let table = self.recognise(row).ok_or(Fault::UnknownFormat)?;
        match table.read(row, mapping, fields) {
            // Vendors add columns at the end.
            Err(Fault::TooManyCells) => Ok(()),
            read => read,
        }
    }

    fn recognise(&self, row: &[u8]) -> Option<&Table> {
        let is_method = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_uppercase);
        let mut tabbed = row.split(|&byte| byte == b'\t');
        if starts_like(row, b"0000-00-00\t00:00:00\t") {
            tabbed.nth(5).is_some_and(is_method).then_some(&self.cloudfront)
        } else if starts_like(row, b"0000-00-00 00:00:00 ") {
            self.iis.iter().find(|table| words(row).nth(3).is_some_and(is_method) && table.fits(row))
        } else {
            // Empty columns at the end may have been trimmed.
            let is_wide = memchr_iter(b'\t', row).count() >= 29;
            (is_wide && starts_like(tabbed.nth(3)?, b"0000-00-00")).then_some(&self.snowplow)
        }
    }
}
