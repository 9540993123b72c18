//! The Helm chart, as `helm template` renders it.

use serde_json::{Value, json};

use crate::monitoring::{DASHBOARD, alerts};
use crate::support::{Scratch, hotpages};
use crate::tools::{attempt, items, read, run, text, tool, yaml};

pub const CHART: &str = "helm/hotpages";
pub const FULL_VALUES: &str = "--values=tests/deploy/full-values.yaml";

fn try_render(template: &str, flags: &[&str]) -> Result<Value, String> {
    let only = format!("--show-only=templates/{template}.yaml");
    let mut helm = tool("helm");
    attempt(helm.args(["template", "news", CHART, "--namespace=web", &only]).args(flags))
        .map(|out| yaml(&out))
}

pub fn render(template: &str, flags: &[&str]) -> Value {
    try_render(template, flags).unwrap()
}

/// Runs `validate` with the container's arguments, variables and mounts, and returns the settings it prints.
fn validate(flags: &[&str]) -> Value {
    let files = Scratch::default();
    let relocate = |text: &str| text.replace("/etc/hotpages", files.path().to_str().unwrap());
    let pod = &render("deployment", flags)["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    for mount in items(&container["volumeMounts"]) {
        let volume = items(&pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
        let contents = match volume["secret"]["secretName"].as_str() {
            Some("kafka") => json!({ "password": "sesame" }),
            Some(_) => json!({ "token": "sesame" }),
            None => render("configmap", flags)["data"].take(),
        };
        let directory = relocate(text(&mount["mountPath"]));
        std::fs::create_dir_all(&directory).unwrap();
        for (name, content) in contents.as_object().unwrap() {
            std::fs::write(format!("{directory}/{name}"), relocate(text(content))).unwrap();
        }
    }
    let (subcommand, arguments) = items(&container["args"]).split_first().unwrap();
    assert_eq!(subcommand, "run");
    let mut command = hotpages();
    command.arg("validate").args(arguments.iter().map(|argument| relocate(text(argument))));
    for variable in container["env"].as_array().into_iter().flatten() {
        command.env(text(&variable["name"]), text(&variable["value"]));
    }
    yaml(&run(&mut command))
}

#[test]
fn it_passes_lint_and_has_the_version_of_the_crate() {
    run(tool("helm").args(["lint", "--strict", CHART]));
    run(tool("helm").args(["lint", "--strict", CHART, FULL_VALUES]));
    assert_eq!(yaml(&read("helm/hotpages/Chart.yaml"))["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_binary_accepts_the_rendered_configuration() {
    assert_eq!(validate(&[])["http"], "0.0.0.0:8080");
    let full = validate(&[FULL_VALUES]);
    assert_eq!(full["hide"], json!([r"~^/pulled/\d+$", "~[{{ not a template }}]"]));
    assert_eq!(full["max-pages"].to_string().trim_matches('"'), "3000000");
}

#[test]
fn only_a_change_of_configuration_restarts_the_pods() {
    let pod = |flags| render("deployment", flags)["spec"]["template"].take();
    assert_ne!(pod(&[]), pod(&["--set=config.top=20"]));
    assert_eq!(pod(&[]), pod(&["--set=replicaCount=5"]));
}

#[test]
fn wrong_values_are_refused_by_name() {
    for (wrong, named) in [
        ("replicas=3", "replicas"),
        ("service.port=http", "port"),
        ("config.http=off", "config.http"),
        (r"config.kafka-option.sasl\.password=x", "kafka-option-file"),
        ("prometheusRule.enabled=true,prometheusRule.disabled={Typo}", "Typo"),
    ] {
        let refusal = try_render("service", &["--set", wrong]).unwrap_err();
        assert!(refusal.contains(named), "{wrong}: {refusal}");
    }
}

#[test]
fn the_alerts_select_the_release_and_the_dashboard_is_whole() {
    let spec = render("prometheusrule", &[FULL_VALUES])["spec"].take();
    let rules = items(&spec["groups"][0]["rules"]);
    assert_eq!(rules.len(), alerts().len() - 1);
    let service = render("service", &[])["metadata"]["name"].take();
    for expression in rules.iter().map(|rule| text(&rule["expr"])) {
        let scoped = expression.matches(&format!(r#"{{job={service}, namespace="web""#)).count();
        assert_eq!(scoped, expression.matches('{').count(), "{expression}");
    }
    let files = Scratch::default();
    run(tool("promtool").args(["check", "rules"]).arg(files.write("rules.yml", spec.to_string())));

    let dashboard = render("dashboard", &[FULL_VALUES]);
    assert_eq!(text(&dashboard["data"]["hotpages.json"]).trim(), read(DASHBOARD).trim());
}
