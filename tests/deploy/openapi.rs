//! `docs/openapi.yaml` against the routes in the source and the answers of a running service.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::newsroom::view;
use crate::support::{Cluster, Job, Scratch, config_flag, wait_for};
use crate::tools::{Response, items, read, request, root, run, tool, yaml};

const DOCUMENT: &str = "docs/openapi.yaml";
const TOKEN: &str = "Authorization: Bearer sesame";

#[derive(Default)]
struct Description {
    document: Value,
    /// Paths and statuses that were checked.
    seen: BTreeSet<(String, String)>,
    bodies: Vec<Value>,
    schemas: Vec<Value>,
}

impl Description {
    fn read() -> Self {
        Self { document: yaml(&read(DOCUMENT)), ..Self::default() }
    }

    /// Follows a reference, if there is one at the pointer.
    fn resolve(&self, pointer: String) -> String {
        let found = self.document.pointer(&pointer).unwrap_or_else(|| panic!("{pointer} is not described"));
        found["$ref"].as_str().map_or(pointer, |target| target[1..].to_owned())
    }

    fn check(&mut self, target: &str, response: &Response) {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let operation = format!("/paths/{}/get", path.replace('/', "~1"));
        for (name, _) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            let count = items(&self.document["paths"][path]["get"]["parameters"]).len();
            let mut parameters =
                (0..count).map(|index| self.resolve(format!("{operation}/parameters/{index}")));
            assert!(parameters.any(|at| self.document.pointer(&at).unwrap()["name"] == name), "{target}");
        }

        let answer = self.resolve(format!("{operation}/responses/{}", response.status));
        let media = response.content_type.split(';').next().unwrap();
        let schema = format!("{answer}/content/{}/schema", media.replace('/', "~1"));
        match media {
            "" => assert_eq!(response.body, ""),
            "application/json" => self.keep(&schema, response.json()),
            "text/event-stream" => {
                let event = response.body.lines().find_map(|line| line.strip_prefix("data: ")).unwrap();
                self.keep(&schema, response.body.as_str().into());
                self.keep("/components/schemas/AnyRanking", serde_json::from_str(event).unwrap());
            }
            _ => self.keep(&schema, response.body.as_str().into()),
        }
        self.seen.insert((path.into(), response.status.to_string()));
    }

    fn keep(&mut self, pointer: &str, body: Value) {
        self.schemas.push(json!({ "$ref": format!("#{pointer}") }));
        self.bodies.push(body);
    }

    /// All at once, as a list against a list of schemas, because the validator is slow to start.
    fn validate_bodies(&self) {
        let (files, mut schema) = (Scratch::default(), self.document.clone());
        schema["prefixItems"] = json!(self.schemas);
        let mut validator = tool("check-jsonschema");
        validator.arg(format!("--base-uri=file://{}", root().join(DOCUMENT).display()));
        validator.arg("--schemafile").arg(files.write("schema.json", schema.to_string()));
        run(validator.arg(files.write("bodies.json", json!(self.bodies).to_string())));
    }

    fn paths(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.document["paths"].as_object().unwrap().iter()
    }
}

#[test]
fn it_is_valid_and_lists_the_routes_of_the_source() {
    run(tool("openapi-spec-validator").arg(DOCUMENT));
    let source = read("src/http/routes.rs");
    let route = Regex::new(r#""(/[^"]*)",\s*get\("#).unwrap();
    let mut routes: BTreeSet<_> = route.captures_iter(&source).map(|found| found[1].to_owned()).collect();
    // Pages for people are no part of the interface.
    routes.retain(|path| path != "/" && path != "/example");
    assert_eq!(routes, Description::read().paths().map(|(path, _)| path.clone()).collect());
}

#[test]
fn it_describes_what_the_service_answers() {
    let files = Scratch::default();
    let job = Job::without_input(Cluster::shared(), "openapi")
        .with("--group-by @site --visitor-field who --rank-by growth --label title=title --sum-field seconds")
        .with("--public-list default --public-min 1 --history 10000d --lateness 0s")
        .with(&format!("--hide-file {}", files.write("hide", "(\n/b").display()))
        .with(&config_flag("lists: {private: {}, default: {}}"))
        .with(&format!("--http-token-file {}", files.write("token", "sesame").display()));
    let mut service = job.start();
    let base = format!("http://{}", service.address());
    let mut description = Description::read();
    let mut expect = |status: u32, target: &str, headers: &[&str]| {
        let response = wait_for(&format!("{target} to answer {status}"), || {
            let response = request("GET", &format!("{base}{target}"), headers, "")?;
            if response.status == status { Ok(response) } else { Err(response.body) }
        });
        description.check(target, &response);
    };

    for target in ["/readyz", "/api/v1/rankings/latest", "/api/v1/rankings/recent", "/api/v1/rankings/trend"]
    {
        expect(503, target, &[TOKEN]);
    }
    let private =
        ["page?url=https://a/&group=a", "pages?search=home&group=a", "rankings?to=now&limit=1&group=a"];
    private.iter().for_each(|route| expect(503, &format!("/api/v1/{route}"), &[TOKEN]));
    job.client.create_topic(&job.input, 1, &[]);
    job.produce([view(0, "https://a/", "Home", ""), view(60, "https://a/", "Home", "")]);
    for (route, more) in
        [("latest", "&top=1"), ("trend", "&list=default"), ("recent", "&limit=2"), ("stream", "&recent=true")]
    {
        expect(200, &format!("/api/v1/rankings/{route}?group=a{more}"), &[TOKEN]);
        expect(200, &format!("/api/v1/rankings/{route}?group=a&list=default&_=1"), &[]);
        expect(400, &format!("/api/v1/rankings/{route}"), &[TOKEN]);
        expect(401, &format!("/api/v1/rankings/{route}"), &[]);
        expect(404, &format!("/api/v1/rankings/{route}?list=none"), &[TOKEN]);
    }
    for route in private {
        expect(200, &format!("/api/v1/{route}"), &[TOKEN]);
        expect(400, &format!("/api/v1/{route}&unknown"), &[TOKEN]);
        expect(401, &format!("/api/v1/{route}&list=default"), &[]);
        expect(404, &format!("/api/v1/{route}&list=none"), &[TOKEN]);
    }
    for route in ["rankings/latest?", "rankings/recent?", "rankings?to=now&", "pages?"] {
        expect(200, &format!("/api/v1/{route}group=a&format=csv"), &[TOKEN]);
    }
    expect(404, "/api/v1/rankings/latest?group=b", &[TOKEN]);
    for route in ["latest", "trend"] {
        expect(304, &format!("/api/v1/rankings/{route}?group=a"), &[TOKEN, "If-None-Match: *"]);
    }
    expect(404, "/api/v1/groups?list=none", &[TOKEN]);
    for target in ["/api/v1/groups?search=a", "/api/v1/lists", "/metrics"] {
        expect(200, target, &[TOKEN]);
        expect(401, target, &["Authorization: Bearer wrong"]);
    }
    for target in ["/healthz", "/readyz", "/widget.js", "/api/v1/lists", "/api/v1/groups?list=default"] {
        expect(200, target, &[]);
    }
    for target in ["/api/v1/groups?unknown", "/api/v1/lists?unknown"] {
        expect(400, target, &[TOKEN]);
    }

    description.validate_bodies();
    let unseen: Vec<_> = description
        .paths()
        .flat_map(|(path, item)| {
            let statuses = item["get"]["responses"].as_object().unwrap().keys();
            statuses.map(|status| (path.clone(), status.clone()))
        })
        .filter(|answer| !description.seen.contains(answer))
        .map(|(path, status)| format!("{status} {path}"))
        .collect();
    // These take a flood, a strict broker, a full server and a stalled loop, which other tests arrange.
    let of_questions = ["429 /api/v1/page", "501 /api/v1/page", "429 /api/v1/pages", "501 /api/v1/pages"];
    assert_eq!(unseen, [&of_questions[..], &["503 /api/v1/rankings/stream", "503 /healthz"]].concat());
}
