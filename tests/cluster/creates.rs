//! Near-valid Services go to `render check` and to the real server, and the verdicts must agree.

use serde_json::Value;

use crate::server::Server;
use crate::support::{SERVICE_CIDR, Scratch, case_count, items, random, seeded};

/// The codes that stand for the server's own warnings.
const SERVER_WARNINGS: [&str; 3] = ["address-spelling", "field-ignored", "owner-repeated"];

#[test]
fn check_agrees_with_the_server_on_random_services() {
    let Some(server) = Server::start() else { return };
    let (mut random, scratch) = (seeded(), Scratch::new());
    let cases: Vec<Value> = (0..case_count(2000))
        .map(|slot| {
            let mut service = random::service(&mut random, &format!("case-{slot}"), slot);
            (0..random.usize(1..3)).for_each(|_| random::mutate(&mut random, &mut service, slot));
            scratch.write(&format!("{slot}.json"), service.to_string());
            service
        })
        .collect();
    let mut found = vec![Vec::new(); cases.len()];
    for diagnostic in scratch.render(&["check", ".", "-o", "json", SERVICE_CIDR]).lines() {
        found[diagnostic["file"].as_str().unwrap().trim_end_matches(".json").parse::<usize>().unwrap()]
            .push(diagnostic);
    }

    let (mut disagreements, mut accepted) = (Vec::new(), 0);
    for (service, found) in cases.iter().zip(found) {
        let answer = server.create(service);
        let errors: Vec<&Value> = found.iter().filter(|one| one["severity"] == "error").collect();
        let agrees = if answer.status == 201 {
            accepted += 1;
            server.delete(&answer.body);
            let mirrors = |one: &Value| {
                SERVER_WARNINGS.iter().any(|code| one["code"] == *code)
                    || one["message"].as_str().unwrap().contains("topology-aware-hints")
            };
            errors.is_empty() && (answer.warnings == 0 || found.iter().any(mirrors))
        } else {
            let named: Vec<&Value> = items(&answer.body["details"]["causes"])
                .iter()
                .map(|cause| &cause["field"])
                .filter(|field| field.is_string())
                .collect();
            !errors.is_empty()
                && (named.is_empty() || errors.iter().any(|error| named.contains(&&error["field"])))
        };
        if !agrees {
            disagreements.push(format!(
                "{service}\n  server: {} {}\n  render: {found:?}",
                answer.status, answer.body["message"]
            ));
        }
    }
    println!("{accepted} of {} accepted", cases.len());
    assert!(disagreements.is_empty(), "{} disagreements:\n{}", disagreements.len(), disagreements.join("\n"));
    assert!(
        (cases.len() / 5..cases.len() * 4 / 5).contains(&accepted),
        "the cases are lopsided: {accepted} accepted"
    );
}
