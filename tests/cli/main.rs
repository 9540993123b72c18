//! The commands that need no broker, seen from outside.

mod config_file;
mod csv;
mod explain;
mod generate;
mod hidden;
mod inspect;
mod json_output;
mod json_schema;
mod lists;
mod many_files;
mod newsroom;
mod output_schemas;
mod patterns;
mod program;
mod replay;
mod replay_lists;
mod settings;
mod text_output;

/// Windows of ten seconds that close as they fire.
const TUMBLING: &str = "--window 10s --slide 10s --delay 0s --lateness 0s";

/// JSON lines of views, each so many seconds into 2024.
fn views(views: &[(i64, &str)]) -> String {
    let line = |&(seconds, url): &(i64, &str)| {
        format!("{}\n", serde_json::json!({"timestamp": (1_704_067_200 + seconds) * 1000, "url": url}))
    };
    views.iter().map(line).collect()
}
