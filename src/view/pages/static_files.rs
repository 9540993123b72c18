//! Tells files from pages.

use crate::decode::site::parts;

/// By the extension of the path's last segment.
pub fn is_static_file(url: &str) -> bool {
    // A servlet container may add `;jsessionid=...`.
    let name = parts(url)[1].rsplit('/').next().and_then(|name| name.split(';').next()).unwrap_or_default();
    let Some((_, extension)) = name.rsplit_once('.') else { return false };
    let lowercase = extension.bytes().map(|byte| byte.to_ascii_lowercase());
    STATIC_EXTENSIONS.binary_search_by(|known| known.bytes().cmp(lowercase.clone())).is_ok()
}

/// Sorted.
#[rustfmt::skip]
const STATIC_EXTENSIONS: &[&str] = &[
    "3gp", "7z", "aac", "aiff", "apk", "apng", "atom", "avi", "avif", "bin", "bmp", "br", "bz2", "cjs",
    "css", "csv", "cur", "deb", "dmg", "doc", "docx", "eot", "eps", "epub", "exe", "flac", "flv", "gem",
    "geojson", "gif", "glb", "gltf", "gz", "heic", "heif", "ico", "ics", "iso", "jar", "jfif", "jpeg",
    "jpg", "js", "json", "jxl", "log", "m3u", "m3u8", "m4a", "m4s", "m4v", "map", "mjs", "mkv", "mobi",
    "mov", "mp3", "mp4", "mpd", "mpeg", "mpg", "msi", "odp", "ods", "odt", "oga", "ogg", "ogv", "opus",
    "otf", "pdf", "pkg", "png", "ppt", "pptx", "psd", "rar", "rpm", "rss", "rtf", "scss", "srt", "svg",
    "swf", "tar", "tgz", "tif", "tiff", "torrent", "ts", "tsv", "ttf", "txt", "vtt", "wasm", "wav",
    "webapp", "webm", "webmanifest", "webp", "wma", "wmv", "woff", "woff2", "xls", "xlsx", "xml", "xsl",
    "xz", "zip", "zst",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_extension_is_found() {
        for extension in STATIC_EXTENSIONS {
            assert!(is_static_file(&format!("/a/b.{}", extension.to_uppercase())), "{extension}");
        }
        for page in ["/", "/css", "/a.css/", "/a.html", "/v1.2", "/a.php", "/a.averyverylongextension"] {
            assert!(!is_static_file(page), "{page}");
        }
    }
}
