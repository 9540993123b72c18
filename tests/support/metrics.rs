//! One scrape of `/metrics`.

#[derive(Clone)]
pub struct Metrics(pub String);

impl Metrics {
    /// The values of the series that a selector such as `records_total{outcome="counted"}` matches.
    /// The name goes without its `hotpages_` prefix, and the series may have further labels.
    pub fn values(&self, selector: &str) -> Vec<f64> {
        let (wanted_name, wanted_labels) = split(selector);
        let series = self.0.lines().filter_map(|line| line.strip_prefix("hotpages_")?.rsplit_once(' '));
        series
            .filter(|(series, _)| {
                let (name, labels) = split(series);
                name == wanted_name && wanted_labels.iter().all(|label| labels.contains(label))
            })
            .map(|(_, value)| value.parse().unwrap())
            .collect()
    }

    /// `None` if no series matches.
    pub fn sum(&self, selector: &str) -> Option<f64> {
        self.values(selector).into_iter().reduce(|sum, value| sum + value)
    }
}

fn split(series: &str) -> (&str, Vec<&str>) {
    match series.split_once('{') {
        Some((name, labels)) => (name, labels.trim_end_matches('}').split(',').collect()),
        None => (series, Vec::new()),
    }
}
