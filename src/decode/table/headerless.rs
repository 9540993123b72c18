//! Rows in a vendor's standard order of columns, which need no header. On Kafka they have none.

use std::cell::OnceCell;

use memchr::memchr_iter;
use smallvec::SmallVec;

use super::Table;
use super::cells::Dialect;
use crate::decode::block;
use crate::decode::form::status;
use crate::decode::layout::Layout;
use crate::decode::mapping::Mapping;
use crate::decode::site::is_address;
use crate::decode::text::{is_digits, starts_like, words};

const IIS: &str = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) \
                   cs(Referer) sc-status sc-substatus sc-win32-status time-taken x-forwarded-for";
const IIS_7: &str = "date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip \
                     cs(User-Agent) sc-status sc-substatus sc-win32-status time-taken";
const CLOUDFRONT: &str = "\
    date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) \
    cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol \
    cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type \
    cs-protocol-version fle-status fle-encrypted-fields c-port time-to-first-byte \
    x-edge-detailed-result-type sc-content-type sc-content-len sc-range-start sc-range-end";
const SNOWPLOW: &str = "\
    app_id platform etl_tstamp collector_tstamp dvce_created_tstamp event event_id txn_id name_tracker \
    v_tracker v_collector v_etl user_id user_ipaddress user_fingerprint domain_userid domain_sessionidx \
    network_userid geo_country geo_region geo_city geo_zipcode geo_latitude geo_longitude geo_region_name \
    ip_isp ip_organization ip_domain ip_netspeed page_url page_title page_referrer page_urlscheme \
    page_urlhost page_urlport page_urlpath page_urlquery page_urlfragment refr_urlscheme refr_urlhost \
    refr_urlport refr_urlpath refr_urlquery refr_urlfragment refr_medium refr_source refr_term mkt_medium \
    mkt_source mkt_term mkt_content mkt_campaign contexts se_category se_action se_label se_property \
    se_value unstruct_event tr_orderid tr_affiliation tr_total tr_tax tr_shipping tr_city tr_state \
    tr_country ti_orderid ti_sku ti_name ti_category ti_price ti_quantity pp_xoffset_min pp_xoffset_max \
    pp_yoffset_min pp_yoffset_max useragent br_name br_family br_version br_type br_renderengine br_lang \
    br_features_pdf br_features_flash br_features_java br_features_director br_features_quicktime \
    br_features_realplayer br_features_windowsmedia br_features_gears br_features_silverlight br_cookies \
    br_colordepth br_viewwidth br_viewheight os_name os_family os_manufacturer os_timezone dvce_type \
    dvce_ismobile dvce_screenwidth dvce_screenheight doc_charset doc_width doc_height tr_currency \
    tr_total_base tr_tax_base tr_shipping_base ti_currency ti_price_base base_currency geo_timezone \
    mkt_clickid mkt_network etl_tags dvce_sent_tstamp refr_domain_userid refr_dvce_tstamp derived_contexts \
    domain_sessionid derived_tstamp event_vendor event_name event_format event_version event_fingerprint \
    true_tstamp";

/// Each vendor's table, once one of its rows has come.
#[derive(Default)]
pub struct Headerless([OnceCell<Table>; 4]);

impl Headerless {
    /// By the form of the cells, since a site may log as many columns as the vendor's default, but others.
    pub fn table_of<'h>(&'h self, row: &[u8], mapping: &Mapping) -> Option<&'h Table> {
        let Self([iis, iis_7, cloudfront, snowplow]) = self;
        let table = |table: &'h OnceCell<Table>, layout, separator, names: &str| {
            let dialect = Dialect { separator, quotes: false };
            table.get_or_init(|| Table { layout, dialect, columns: mapping.columns(names.split(' ')) })
        };
        let is_method = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_uppercase);
        let mut tabbed = row.split(|&byte| byte == b'\t');
        if starts_like(row, b"0000-00-00\t00:00:00\t") {
            (is_method(tabbed.nth(5)?) && status(tabbed.nth(2)?).is_some())
                .then(|| table(cloudfront, Layout::CloudFront, b'\t', CLOUDFRONT))
        } else if starts_like(row, b"0000-00-00 00:00:00 ") {
            let cells: SmallVec<[&[u8]; 14]> = words(row).take(14).collect();
            let &[_, _, _, method, _, _, port, _, client, _, ..] = cells.as_slice() else { return None };
            let are_statuses = |three: &[&[u8]]| three[0].len() == 3 && three.iter().all(|it| is_digits(it));
            (is_method(method) && is_digits(port) && is_address(client)).then_some(())?;
            let has_referrer = cells[10..].windows(3).position(are_statuses)? > 0;
            let (known, names) = if has_referrer { (iis, IIS) } else { (iis_7, IIS_7) };
            Some(table(known, Layout::W3c, b' ', names))
        } else {
            // Empty columns at the end may have been trimmed.
            let is_wide = block::find(row, b'\t').is_some() && memchr_iter(b'\t', row).count() >= 29;
            let has_time = is_wide && starts_like(tabbed.nth(3)?, b"0000-00-00");
            // A tab inside a value would move the page's host to where its port belongs.
            (has_time && tabbed.nth(30).is_none_or(|port| port.iter().all(u8::is_ascii_digit)))
                .then(|| table(snowplow, Layout::Snowplow, b'\t', SNOWPLOW))
        }
    }
}
