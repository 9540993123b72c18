//! The files that the sources stand for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::source::Location;

/// Replaces each folder with the files in and below it, and keeps one of each file that is named twice.
/// They come sorted, so that the order of the arguments changes nothing.
pub fn expand(sources: &[Location]) -> anyhow::Result<Vec<Location>> {
    let (mut files, mut streams) = (Vec::new(), Vec::new());
    for source in sources {
        match source {
            Location::File(path) if path.is_dir() => {
                files.extend(files_below(path).with_context(|| format!("cannot open {}", path.display()))?);
            }
            Location::File(path) => files.push(path.clone()),
            stream if !streams.contains(stream) => streams.push(stream.clone()),
            _ => {}
        }
    }
    files.sort();
    let mut seen = HashSet::new();
    files.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    Ok(files.into_iter().map(Location::File).chain(streams).collect())
}

fn files_below(folder: &Path) -> anyhow::Result<impl Iterator<Item = PathBuf>> {
    let is_hidden =
        |entry: &DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| !is_hidden(entry));
    let mut files = entries.collect::<Result<Vec<_>, _>>()?;
    files.retain(|entry| entry.file_type().is_file());
    ensure!(!files.is_empty(), "the folder has no files");
    Ok(files.into_iter().map(DirEntry::into_path))
}
