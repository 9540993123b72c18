//! The engine's settings, spelt as the flags are.

use crate::engine::*;

/// `--hide` takes one page, and `--state-bytes` the budget. A later flag overrides an earlier one.
pub fn settings(flags: &str) -> Settings {
    let words: Vec<_> = flags.split_whitespace().collect();
    let all =
        |name: &'static str| words.chunks(2).filter(move |pair| pair[0][2..] == *name).map(|pair| pair[1]);
    let last = |name| all(name).next_back();
    let text = |name| last(name).map(str::to_owned);
    let span_or = |name, default| span(last(name).unwrap_or(default));
    let number = |name, default| last(name).map_or(default, |number| number.parse().unwrap());
    let zone = last("time-zone").unwrap_or("UTC").parse().unwrap();
    let windows = match last("window").unwrap_or("10m") {
        "day" => Windows::Calendar { unit: CalendarUnit::Day, zone },
        "week" => Windows::Calendar { unit: CalendarUnit::Week, zone },
        "month" => Windows::Calendar { unit: CalendarUnit::Month, zone },
        length => Windows::Sliding { length: span(length), slide: span_or("slide", "5s") },
    };
    let measures = [RankBy::Views, RankBy::Visitors, RankBy::Growth, RankBy::Sum];
    let rules = Rules {
        lateness: span_or("lateness", "1m"),
        top: number("top", 10),
        updates: updates(last("updates").unwrap_or("all")),
        rankings: rankings(last("rankings").unwrap_or("all")),
        skips_replaced: false,
        history: last("history").map(span),
        rank_by: measures.into_iter().find(|it| it.name() == last("rank-by").unwrap_or("views")).unwrap(),
        hide: Hidden::new(&Vec::from_iter(all("hide").map(|page| format!("~^{page}$")))).unwrap(),
        early_every: last("early-every").map(span),
        idle_after: span_or("idle-after", "30s"),
        labels: all("label").map(|label| label.split('=').next().unwrap().into()).collect(),
        topics: Vec::new(),
    };
    let (group_by, visitor_field, sum_field) = (text("group-by"), text("visitor-field"), text("sum-field"));
    let [pages, groups, visitors] =
        ["max-pages", "max-groups", "max-visitors"].map(|it| number(it, Limits::MOST));
    Settings {
        shape: Shape { group_by, visitor_field, sum_field, ..Shape::plain(windows) },
        delay: span_or("delay", "1s"),
        watermark_step: span_or("watermark-step", "100ms"),
        max_future: span_or("max-future", "10m"),
        dedupe_for: span_or("dedupe-for", "10m"),
        rules,
        limits: Limits { pages, groups, visitors },
        memory: Budget::new(number("state-bytes", 1 << 40)),
    }
}

fn span(text: &str) -> Span {
    let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
    let millis = |(unit, millis)| Some(text.strip_suffix(unit)?.parse::<i64>().ok()? * millis);
    Span(units.into_iter().find_map(millis).expect(text))
}

pub fn updates(name: &str) -> Updates {
    match name {
        "all" => Updates::All,
        "changed" => Updates::Changed,
        "corrections" => Updates::Corrections,
        "final" => Updates::Final,
        "off" => Updates::Off,
        _ => panic!("--updates {name}"),
    }
}

pub fn rankings(name: &str) -> Rankings {
    match name {
        "all" => Rankings::All,
        "latest" => Rankings::Latest,
        "final" => Rankings::Final,
        "all,final" => Rankings::AllAndFinal,
        "latest,final" => Rankings::LatestAndFinal,
        _ => panic!("--rankings {name}"),
    }
}
