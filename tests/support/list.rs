//! A list's settings, in a form that both the service and the model can be given.

/// Durations are in seconds. The input's settings are those of `Traffic::WINDOWS`.
#[derive(Clone, Copy, Debug)]
pub struct List {
    pub name: &'static str,
    pub window: i64,
    pub slide: i64,
    pub lateness: i64,
    pub is_by_site: bool,
    pub has_visitors: bool,
    pub has_updates: bool,
    /// Views of other sites only move the watermark.
    pub only_site: Option<&'static str>,
    /// Views of one page at one time are copies, as `List::DEDUPE` asks of the job.
    pub drops_copies: bool,
    /// Further keys, as YAML on one line. The model knows nothing of them.
    pub more: &'static str,
}

impl List {
    /// What `Traffic::WINDOWS` asks for.
    pub const DEFAULT: Self = Self {
        name: "default",
        window: 20,
        slide: 5,
        lateness: 10,
        is_by_site: false,
        has_visitors: false,
        has_updates: true,
        only_site: None,
        drops_copies: false,
        more: "",
    };
    pub const DEDUPE: &str = "--dedupe-field timestamp";

    /// The text of a configuration file.
    pub fn configuration(lists: &[Self]) -> String {
        lists.iter().fold("lists:\n".to_owned(), |text, list| {
            let settings = list.settings().into_iter().map(|(key, value)| format!("{key}: '{value}', "));
            format!("{text}  {}: {{{}{}}}\n", list.name, settings.collect::<String>(), list.more)
        })
    }

    /// For a deployment without `lists`.
    pub fn flags(&self) -> String {
        self.settings().into_iter().map(|(key, value)| format!(" --{key} {value}")).collect()
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        let durations = [("window", self.window), ("slide", self.slide), ("lateness", self.lateness)];
        let mut settings = durations.map(|(key, seconds)| (key, format!("{seconds}s"))).to_vec();
        settings.extend(self.is_by_site.then(|| ("group-by", "site".into())));
        settings.extend(self.has_visitors.then(|| ("visitor-field", "user".into())));
        settings.extend((!self.has_updates).then(|| ("updates", "off".into())));
        settings.extend(self.only_site.map(|site| ("where", format!("@site={site}"))));
        settings
    }
}
