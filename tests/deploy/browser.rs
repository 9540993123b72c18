//! Headless Chromium, driven over WebDriver.

use serde_json::{Value, json};

use crate::support::{Process, Scratch, free_port, wait_for};
use crate::tools::{find, get, items, request, text, tool};

pub const TAB: char = '\u{e004}';
pub const ENTER: char = '\u{e007}';
pub const HOME: char = '\u{e011}';
pub const DOWN: char = '\u{e015}';

pub struct Browser {
    session: String,
    _driver: Process,
    _profile: Scratch,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let (port, profile) = (free_port(), Scratch::default());
        let driver = Process::spawn("chromedriver", tool("chromedriver").arg(format!("--port={port}")));
        let base = format!("http://127.0.0.1:{port}");
        wait_for("chromedriver", || get(&format!("{base}/status")));

        let profile_flag = format!("--user-data-dir={}", profile.path().display());
        // With a pipe, Chromium ends when its driver does.
        let mut flags = vec![&profile_flag, "--remote-debugging-pipe", "--headless", "--disable-gpu"];
        flags.extend(["--disable-quic", "--disable-component-update", "--lang=en-US"]);
        // SAFETY: `geteuid` takes nothing and cannot fail.
        flags.extend((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": { "binary": find("chromium"), "args": flags },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        let session = post(&format!("{base}/session"), json!({ "capabilities": { "alwaysMatch": wanted } }));
        let session = format!("{base}/session/{}", text(&session["sessionId"]));
        let browser = Self { session, _driver: driver, _profile: profile };
        browser.command("url", json!({ "url": url }));
        browser
    }

    /// Any command fails if the page has opened an alert.
    fn command(&self, name: &str, parameters: Value) -> Value {
        post(&format!("{}/{name}", self.session), parameters)
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits until the visible elements that match have exactly these texts.
    #[track_caller]
    pub fn sees(&self, selector: &str, texts: &[&str]) {
        let visible =
            format!("[...document.querySelectorAll({selector:?})].filter(e => e.checkVisibility())");
        wait_for(&format!("{selector} to show {texts:?}"), || {
            let shown = self.evaluate(&format!("{visible}.map(e => e.textContent)"));
            if shown == json!(texts) { Ok(()) } else { Err(format!("it shows {shown}")) }
        });
    }

    pub fn press(&self, keys: impl IntoIterator<Item = char>) {
        let strokes = keys
            .into_iter()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes.collect::<Value>() });
        self.command("actions", json!({ "actions": [keyboard] }));
    }

    #[track_caller]
    pub fn tab_to(&self, id: &str) {
        let reached = (0..20).any(|_| {
            self.press([TAB]);
            self.evaluate("document.activeElement.id") == id
        });
        assert!(reached, "the keyboard does not reach #{id}");
    }

    pub fn reload(&self) {
        self.command("refresh", json!({}));
    }

    pub fn become_a_dark_phone(&self) {
        let emulate = |cmd, params| self.command("goog/cdp/execute", json!({ "cmd": cmd, "params": params }));
        let screen = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true });
        emulate("Emulation.setDeviceMetricsOverride", screen);
        let dark = json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] });
        emulate("Emulation.setEmulatedMedia", dark);
    }

    /// Exceptions and breaches of the content security policy. Failed requests are left out.
    pub fn errors(&self) -> Vec<Value> {
        let log = self.command("se/log", json!({ "type": "browser" }));
        let is_error = |entry: &&Value| entry["level"] == "SEVERE" && entry["source"] != "network";
        items(&log).iter().filter(is_error).cloned().collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = request("DELETE", &self.session, &[], "");
    }
}

fn post(url: &str, parameters: Value) -> Value {
    let response =
        request("POST", url, &["Content-Type: application/json"], &parameters.to_string()).unwrap();
    assert_eq!(response.status, 200, "{url}: {}", response.body);
    response.json()["value"].take()
}
