//! The files of the live page and the widget, embedded as they are.

use axum::Router;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use include_dir::{Dir, include_dir};

static FOLDERS: [Dir<'_>; 2] =
    [include_dir!("$CARGO_MANIFEST_DIR/src/http/page"), include_dir!("$CARGO_MANIFEST_DIR/src/http/widget")];

pub fn router() -> Router {
    let for_any_site = [(CACHE_CONTROL, "public, max-age=3600"), (ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    FOLDERS.iter().flat_map(Dir::files).fold(Router::new(), |router, file| {
        let name = file.path().to_string_lossy();
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => return router,
        };
        let content = ([(CONTENT_TYPE, kind)], file.contents());
        match &*name {
            "index.html" => router.route("/", get(content)),
            "example.html" => router.route("/example", get(content)),
            "widget.js" => router.route("/widget.js", get((for_any_site.clone(), content))),
            _ => router.route(&format!("/page/{name}"), get(content)),
        }
    })
}
