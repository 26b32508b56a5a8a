//! The routes and requests of the Gateway API's conformance suite.

use serde_json::Value;

use super::outcomes;
use crate::support::*;

fn case(line: &Value) -> Scratch {
    let read = |path: &str| {
        let text =
            std::fs::read_to_string(shared(&format!("gateway-conformance/{path}.yaml")).unwrap()).unwrap();
        text.replace("{GATEWAY_CLASS_NAME}", "example")
            .replace("{GATEWAY_CONTROLLER_NAME}", "example.com/gateway")
    };
    let test = read(&format!("tests/{}", line["test"].as_str().unwrap()));
    Scratch::with(&[("base.yaml", &read("base")), ("test.yaml", &test)])
}

#[test]
fn exactly_the_invalid_tests_get_a_broken_finding() {
    let Some(mut verdicts) = shared_lines("gateway-conformance/verdicts.jsonl") else { return };
    assert!(verdicts.len() >= 36);
    verdicts.retain(|verdict| {
        let findings = case(verdict).render(&["check", ".", "-o", "json"]).lines();
        let is_broken = findings.iter().any(|finding| finding["group"] == "broken");
        verdict["valid"] == is_broken || findings.iter().any(|finding| finding["severity"] == "error")
    });
    assert!(verdicts.is_empty(), "{verdicts:#?}");
}

#[test]
fn each_request_gets_to_the_service_that_must_answer() {
    let Some(requests) = shared_lines("gateway-conformance/requests.jsonl") else { return };
    assert!(requests.len() >= 34);
    for request in &requests {
        let text = |key: &str| request[key].as_str().unwrap();
        let headers = request["headers"].as_object().unwrap().iter();
        let headers = Vec::from_iter(
            headers.map(|(name, value)| format!("--header={name}: {}", value.as_str().unwrap())),
        );
        let mut arguments =
            vec!["trace", text("url"), "--via", text("gateway"), "--method", text("method"), "-ojson"];
        arguments.extend(headers.iter().map(String::as_str));
        let run = case(request).render(&arguments);
        match (&outcomes(&run)[..], request["service"].as_str()) {
            ([only], Some(service)) => assert_eq!(*only, format!("arrives {service}"), "{request}"),
            ([only], None) => assert!(only.starts_with("stops"), "{request}: {only}"),
            (all, _) => panic!("{request}: {all:?}"),
        }
        assert_eq!(run.lines()[0]["via"], request["gateway"], "{request}");
    }
}
