//! A list of a scenario as the engine's and the view's settings.

use super::scenario::{ListSpec, Variant};
use crate::decode::{self, IdField};
use crate::engine::tests::model;
use crate::engine::{self, Budget, Limits, RankBy, Rules, Shape, Span, Windows};
use crate::view::{self, Field, Grouping, PageRules, Selection};

/// The fields of `Arrival::record`.
const GROUP: &str = "shop";
const VISITOR: &str = "who";

pub fn engine(
    spec: &ListSpec,
    variant: &Variant,
    idle_after: Span,
    topics: &[String],
    memory: &Budget,
) -> engine::Settings {
    let model::Settings { delay, step, lateness, top, rankings, rank_by, .. } = spec.model;
    let (length, slide) = spec.length_and_slide();
    engine::Settings {
        shape: Shape {
            group_by: spec.is_grouped.then(|| GROUP.into()),
            visitor_field: spec.has_visitors.then(|| VISITOR.into()),
            ..Shape::plain(Windows::Sliding { length: Span(length), slide: Span(slide) })
        },
        delay: Span(delay),
        watermark_step: Span(step),
        max_future: Span::seconds(600),
        dedupe_for: Span::seconds(600),
        rules: Rules {
            skips_replaced: true,
            history: spec.model.has_history.then_some(Span::LONGEST),
            lateness: Span(lateness),
            top,
            updates: variant.updates,
            rankings: if rankings == "final" { engine::Rankings::Final } else { engine::Rankings::All },
            rank_by: [RankBy::Views, RankBy::Growth, RankBy::Visitors]
                .into_iter()
                .find(|it| it.name() == rank_by)
                .unwrap(),
            hide: crate::engine::Hidden::new(variant.hides_a_page.then(|| "~^/1$".into()).as_slice())
                .unwrap(),
            early_every: None,
            idle_after,
            labels: Vec::new(),
            topics: topics.to_vec(),
        },
        limits: Limits {
            pages: variant.max_pages,
            groups: variant.max_groups,
            visitors: variant.max_visitors,
        },
        memory: memory.clone(),
    }
}

pub fn view(specs: &[&ListSpec]) -> view::Settings {
    let selection = |spec: &&ListSpec| Selection {
        name: Some(spec.name.into()),
        conditions: Vec::from_iter(spec.is_choosy.then(|| "mark=true".parse().unwrap())),
        group_by: spec.is_grouped.then(|| Grouping::parse(GROUP).unwrap()),
        visitor: spec.has_visitors.then(|| Field::parse_visitor(VISITOR).unwrap()),
        ..Selection::default()
    };
    let input = decode::Settings { id_field: IdField::Named("id".into()), ..Default::default() };
    view::Settings::new(
        input,
        PageRules::default(),
        &Default::default(),
        &[],
        specs.iter().map(selection).collect(),
    )
    .unwrap()
}
