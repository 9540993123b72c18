//! Chromium, Firefox and WebKit without a screen, driven over WebDriver.

use std::process::Command;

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
    _screen: Option<Process>,
    profile: Scratch,
}

impl Browser {
    pub fn chromium(url: &str) -> Self {
        let profile = Scratch::default();
        let profile_flag = format!("--user-data-dir={}", profile.path().display());
        // With a pipe, Chromium ends when its driver does.
        let mut flags = vec![&profile_flag, "--remote-debugging-pipe", "--headless", "--disable-gpu"];
        flags.extend([
            "--disable-quic",
            "--disable-component-update",
            "--lang=en-US",
            "--window-size=1400,1000",
        ]);
        // SAFETY: `geteuid` takes nothing and cannot fail.
        flags.extend((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        let preferences = json!({
            "download.default_directory": profile.path(),
            "profile.default_content_setting_values.automatic_downloads": 1,
        });
        let wanted = json!({
            "goog:chromeOptions": { "binary": find("chromium"), "args": flags, "prefs": preferences },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        Self::start(tool("chromedriver"), wanted, profile, url)
    }

    pub fn firefox(url: &str) -> Self {
        let profile = Scratch::default();
        let flags = json!(["-headless", "-profile", profile.path()]);
        let preferences = json!({ "marionette.port": free_port(), "network.proxy.type": 0 });
        let wanted = json!({ "moz:firefoxOptions": { "binary": find("firefox-esr"), "args": flags, "prefs": preferences } });
        Self::start(tool("geckodriver"), wanted, profile, url)
    }

    /// WebKitGTK has no headless mode, so it gets a virtual screen.
    pub fn webkit(url: &str) -> Self {
        let mut screen = Process::spawn("Xvfb", tool("Xvfb").args(["-displayfd", "1", "-nolisten", "tcp"]));
        let display = wait_for("a display", || {
            screen.assert_running();
            screen.log().lines().find_map(|line| line.parse::<u16>().ok()).ok_or_else(|| screen.log())
        });
        let (profile, mut driver) = (Scratch::default(), tool("WebKitWebDriver"));
        driver.env("DISPLAY", format!(":{display}")).env("HOME", profile.path()).env("no_proxy", "127.0.0.1");
        let mut browser = Self::start(driver, json!({}), profile, url);
        browser._screen = Some(screen);
        browser
    }

    fn start(mut driver: Command, capabilities: Value, profile: Scratch, url: &str) -> Self {
        let port = free_port();
        let process = Process::spawn("WebDriver", driver.arg(format!("--port={port}")));
        let base = format!("http://127.0.0.1:{port}");
        wait_for("WebDriver", || get(&format!("{base}/status")));
        let session =
            post(&format!("{base}/session"), json!({ "capabilities": { "alwaysMatch": capabilities } }))
                .unwrap();
        let session = format!("{base}/session/{}", text(&session["sessionId"]));
        let browser = Self { session, _driver: process, _screen: None, profile };
        browser.visit(url);
        browser
    }

    pub fn visit(&self, url: &str) {
        self.command("url", json!({ "url": url }));
    }

    /// The other tabs stay open.
    pub fn visit_in_new_tab(&self, url: &str) {
        let tab = self.command("window/new", json!({ "type": "window" }));
        self.command("window", json!({ "handle": tab["handle"] }));
        self.visit(url);
    }

    /// Any command fails if the page has opened an alert.
    fn command(&self, name: &str, parameters: Value) -> Value {
        post(&format!("{}/{name}", self.session), parameters).unwrap()
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    #[track_caller]
    pub fn wait_for_value(&self, expression: &str, wanted: Value) {
        wait_for(&format!("{expression} to be {wanted}"), || match self.evaluate(expression) {
            value if value == wanted => Ok(()),
            other => Err(format!("it is {other}")),
        });
    }

    /// Waits until the visible elements that match have exactly these texts.
    #[track_caller]
    pub fn sees(&self, selector: &str, texts: &[&str]) {
        self.sees_each(selector, "e.textContent", json!(texts));
    }

    /// Likewise for any expression about each element `e`.
    #[track_caller]
    pub fn sees_each(&self, selector: &str, expression: &str, values: Value) {
        let visible =
            format!("[...document.querySelectorAll({selector:?})].filter(e => e.checkVisibility())");
        self.wait_for_value(&format!("{visible}.map(e => {expression})"), values);
    }

    /// Waits until the first element that matches can be clicked.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        wait_for(&format!("a click on {selector}"), || {
            let search = json!({ "using": "css selector", "value": selector });
            let found = post(&format!("{}/element", self.session), search)?;
            let element = found.as_object().and_then(|found| found.values().next()).unwrap();
            post(&format!("{}/element/{}/click", self.session, text(element)), json!({}))
        });
    }

    /// Waits until there are so many elements that match, each whole on the screen.
    #[track_caller]
    pub fn has_in_sight(&self, selector: &str, count: usize) {
        let is_in_sight =
            "(box => Math.min(box.top, box.left, innerHeight - box.bottom, innerWidth - box.right) >= 0)";
        self.sees_each(
            selector,
            &format!("{is_in_sight}(e.getBoundingClientRect())"),
            json!(vec![true; count]),
        );
    }

    #[track_caller]
    pub fn is_at(&self, query: &str) {
        self.wait_for_value("location.search", json!(query));
    }

    /// Until the next load, requests with `part` in their address go to `stand_in`. That is a function in
    /// JavaScript, which is given one that makes the real request.
    pub fn intercept(&self, part: &str, stand_in: &str) {
        self.evaluate(&format!(
            "(real => window.fetch = (...request) =>
                request[0].includes({part:?}) ? ({stand_in})(() => real(...request)) : real(...request)
            )(window.realFetch ??= fetch)"
        ));
    }

    pub fn press(&self, keys: impl IntoIterator<Item = char>) {
        let strokes = keys
            .into_iter()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes.collect::<Value>() });
        self.command("actions", json!({ "actions": [keyboard] }));
    }

    #[track_caller]
    pub fn tab_to(&self, selector: &str) {
        let reached = (0..40).any(|_| {
            self.press([TAB]);
            self.evaluate(&format!("document.activeElement.matches({selector:?})")) == true
        });
        assert!(reached, "the keyboard does not reach {selector}");
    }

    pub fn reload(&self) {
        self.command("refresh", json!({}));
    }

    pub fn go_back(&self) {
        self.command("back", json!({}));
    }
}

/// Only for Chromium.
impl Browser {
    /// `scheme` is `light` or `dark`.
    pub fn set_screen(&self, width: u32, height: u32, scheme: &str) {
        let emulate = |cmd, params| self.command("goog/cdp/execute", json!({ "cmd": cmd, "params": params }));
        let screen =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600 });
        emulate("Emulation.setDeviceMetricsOverride", screen);
        let colours = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        emulate("Emulation.setEmulatedMedia", colours);
    }

    /// Waits for a CSV file whose name starts so, and takes it away.
    #[track_caller]
    pub fn take_download(&self, start: &str) -> String {
        let is_it = |name: &str| name.starts_with(start) && name.ends_with(".csv");
        let file = wait_for(&format!("a download named {start}…"), || {
            let mut files = std::fs::read_dir(self.profile.path()).unwrap().flatten();
            let file = files.find(|file| is_it(&file.file_name().to_string_lossy()));
            file.filter(|file| file.metadata().is_ok_and(|it| it.len() > 0)).ok_or("there is none".to_owned())
        });
        let content = std::fs::read_to_string(file.path()).unwrap();
        std::fs::remove_file(file.path()).unwrap();
        content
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

fn post(url: &str, parameters: Value) -> Result<Value, String> {
    let response = request("POST", url, &["Content-Type: application/json"], &parameters.to_string())?;
    if response.status == 200 {
        Ok(response.json()["value"].take())
    } else {
        Err(format!("{url}: {}", response.body))
    }
}
