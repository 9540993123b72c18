//! `@channel`: the kind of place that a reader came from.

pub const CHANNELS: [&str; 7] = ["direct", "internal", "search", "social", "ai", "email", "other"];

/// A host matches as itself and, after a dot, with any subdomain. A final dot stands for any country's domain.
/// The first row that matches counts. Android gives an app's package as the host.
#[rustfmt::skip]
const SOURCES: [(&str, &[&str]); 4] = [
    ("email", &[
        "mail.google.com", "inbox.google.com", "com.google.android.gm", ".outlook.com", "outlook.live.com",
        ".mail.live.com", "outlook.office.com", "outlook.office365.com", "outlook.cloud.microsoft",
        "com.microsoft.office.outlook", ".mail.yahoo.", "com.yahoo.mobile.client.android.mail", "mail.aol.com",
        "mail.proton.me", "mail.protonmail.com", "mail.zoho.", "mail.yandex.", "e.mail.ru", "mail.qq.com",
        "mail.163.com", "mail.126.com", "mail.naver.com", "mail.daum.net", "email.seznam.cz", ".fastmail.com",
        "app.hey.com", "app.tuta.com", "deref-gmx.", "deref-web.de", "deref-mail.com", "navigator.gmx.net",
        "navigator.web.de", "email.t-online.de", "mail.orange.fr", "poczta.onet.pl", "poczta.wp.pl",
    ]),
    ("ai", &[
        ".chatgpt.com", "chat.openai.com", "com.openai.chatgpt", ".claude.ai", "gemini.google.com",
        "bard.google.com", "notebooklm.google.com", ".perplexity.ai", "ai.perplexity.app.android",
        "copilot.microsoft.com", "copilot.cloud.microsoft", "copilot.com", ".deepseek.com", "grok.com", "meta.ai",
        "chat.mistral.ai", "poe.com", "you.com", "phind.com", "chat.qwen.ai", "kimi.com", "duck.ai",
    ]),
    ("search", &[
        "google.", "news.google.", "images.google.", "scholar.google.", "lens.google.com",
        "com.google.android.googlequicksearchbox", ".bing.com", ".duckduckgo.com", ".search.yahoo.", "yahoo.",
        "yandex.", "ya.ru", ".baidu.com", ".ecosia.org", "search.brave.com", ".startpage.com", ".qwant.com",
        "kagi.com", "mojeek.com", ".search.naver.com", "naver.com", "search.daum.net", "search.seznam.cz",
        "seznam.cz", ".sogou.com", ".so.com", "ask.com", "search.aol.com", "swisscows.com", "metager.de",
        "suche.web.de", "suche.gmx.net", "suche.t-online.de", "coccoc.com", "petalsearch.com",
    ]),
    ("social", &[
        ".facebook.com", "fb.com", "fb.me", ".messenger.com", "com.facebook.katana", ".instagram.com",
        "com.instagram.android", ".threads.net", ".threads.com", "t.co", ".twitter.com", ".x.com",
        "com.twitter.android", ".linkedin.com", "lnkd.in", "com.linkedin.android", ".reddit.com", "redd.it",
        "com.reddit.frontpage", ".youtube.com", "youtu.be", ".tiktok.com", ".pinterest.", "pin.it",
        "com.pinterest", ".bsky.app", "mastodon.social", "mastodon.online", ".snapchat.com", ".tumblr.com",
        ".whatsapp.com", "wa.me", "com.whatsapp", "t.me", ".telegram.org", "org.telegram.messenger",
        ".discord.com", ".quora.com", "news.ycombinator.com", "lobste.rs", ".vk.com", "ok.ru", ".weibo.com",
        "t.cn", ".zhihu.com", ".xing.com", ".twitch.tv", ".nextdoor.com", ".flipboard.com", "b.hatena.ne.jp",
    ]),
];

/// By the value of `utm_medium`, in lower case.
pub fn is_email(medium: &str) -> bool {
    let mut words = medium.split(|character: char| !character.is_ascii_alphabetic());
    words.any(|word| ["email", "mail", "newsletter"].contains(&word))
}

/// Both are hosts in lower case.
pub fn is_same_site(referrer: &str, site: &str) -> bool {
    !referrer.is_empty() && without_edition(referrer) == without_edition(site)
}

/// For a referrer that is not the page's own site.
pub fn of_referrer(host: &str) -> &'static str {
    let bare = without_edition(host);
    let source = SOURCES.iter().find(|(_, hosts)| hosts.iter().any(|known| matches(known, bare)));
    source.map_or(if host.is_empty() { "direct" } else { "other" }, |(channel, _)| channel)
}

fn without_edition(host: &str) -> &str {
    let rest = ["www.", "m.", "amp."].iter().find_map(|prefix| host.strip_prefix(prefix));
    rest.filter(|rest| rest.contains('.')).map_or(host, without_edition)
}

fn matches(known: &str, host: &str) -> bool {
    let host = if known.ends_with('.') { without_country(host) } else { host };
    known.strip_prefix('.').map_or(host == known, |domain| host == domain || host.ends_with(known))
}

/// `google.co.uk` is `google.`, but `google.example.com` is not.
fn without_country(host: &str) -> &str {
    match host.rsplit_once('.') {
        Some((rest, "com" | "net")) => &host[..=rest.len()],
        Some((rest, country)) if country.len() == 2 => {
            &host[..=rest.strip_suffix(".co").or(rest.strip_suffix(".com")).unwrap_or(rest).len()]
        }
        _ => host,
    }
}
