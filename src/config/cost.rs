//! How much memory a job may take, as comments for `validate` to print.

use super::memory::Size;
use crate::engine::{Span, Windows};
use crate::kafka::Job;
use crate::output::text::grouped;
use crate::service::List;

/// A page costs memory in each slide in which it has views, so beyond this many that outweighs the rest.
const MANY_SLIDES: i64 = 5000;
const ROUND_SLIDE_SECONDS: [i64; 8] = [1, 5, 10, 30, 60, 300, 900, 3600];

pub fn cost(Job { plan, .. }: &Job) -> String {
    let state = Size(plan.lists[0].engine.memory.bytes as u64);
    let budget = format!(
        "Memory for the state of all lists together: {state}. It follows from --max-memory, or else from the \
         container's limit or the machine's memory."
    );
    let lines = [budget].into_iter().chain(plan.lists.iter().filter_map(advise));
    lines.map(|line| format!("# {line}\n")).collect()
}

fn advise(list: &List) -> Option<String> {
    let Windows::Sliding { length, slide } = list.engine.shape.windows else { return None };
    let slides = |slide: Span| length.0 / slide.0;
    let mut round = ROUND_SLIDE_SECONDS.into_iter().map(Span::seconds);
    let better = round.find(|&slide| slides(slide) <= MANY_SLIDES / 2).unwrap_or(Span::seconds(86_400));
    (slides(slide) > MANY_SLIDES).then(|| {
        format!(
            "advice for {}: a window of {length} has {} slides of {slide}, and a page takes memory in each in \
             which it is viewed. With --slide {better} it has {}.",
            list.name,
            grouped(slides(slide) as u64),
            grouped(slides(better) as u64),
        )
    })
}
