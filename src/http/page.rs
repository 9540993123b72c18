//! The files of the live page and the widget, embedded as they are.

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

const HTML: &str = "text/html; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! part {
    ($name:literal, $kind:expr) => {
        (concat!("/page/", $name), $kind, include_str!(concat!("page/", $name)))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("page/index.html")),
    part!("icon.svg", "image/svg+xml"),
    part!("panel.css", STYLE),
    part!("story.css", STYLE),
    part!("style.css", STYLE),
    part!("address.js", SCRIPT),
    part!("api.js", SCRIPT),
    part!("board.js", SCRIPT),
    part!("chart.js", SCRIPT),
    part!("dom.js", SCRIPT),
    part!("download.js", SCRIPT),
    part!("fit.js", SCRIPT),
    part!("format.js", SCRIPT),
    part!("inquiry.js", SCRIPT),
    part!("layout.js", SCRIPT),
    part!("main.js", SCRIPT),
    part!("names.js", SCRIPT),
    part!("notices.js", SCRIPT),
    part!("panel.js", SCRIPT),
    part!("past.js", SCRIPT),
    part!("picker.js", SCRIPT),
    part!("rows.js", SCRIPT),
    part!("search.js", SCRIPT),
    part!("standing.js", SCRIPT),
    part!("state.js", SCRIPT),
    part!("story.js", SCRIPT),
    part!("tabs.js", SCRIPT),
    part!("token.js", SCRIPT),
    part!("totals.js", SCRIPT),
    part!("windows.js", SCRIPT),
    part!("wording.js", SCRIPT),
    ("/example", HTML, include_str!("widget/example.html")),
    ("/page/example.css", STYLE, include_str!("widget/example.css")),
    ("/page/example.js", SCRIPT, include_str!("widget/example.js")),
];

pub fn router() -> Router {
    let for_any_site =
        [(CONTENT_TYPE, SCRIPT), (CACHE_CONTROL, "public, max-age=3600"), (ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    let widget = get(move || async move { (for_any_site, include_str!("widget/widget.js")) });
    FILES.iter().fold(Router::new().route("/widget.js", widget), |router, &(path, kind, content)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], content) }))
    })
}
