//! Random changes go to `render diff` and through the real `kubectl apply`, and the outcomes must agree.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::server::Server;
use crate::support::{Scratch, case_count, items, list, normalized, pipe, random, seeded};

/// As many as have node ports of their own in the band that the server does not pick from.
const PAIRS_IN_A_ROUND: usize = 21;

fn name(service: &Value) -> String {
    service["metadata"]["name"].as_str().unwrap().to_owned()
}

fn named(services: Vec<Value>) -> HashMap<String, Value> {
    services.into_iter().map(|service| (name(&service), service)).collect()
}

fn valid_pair(random: &mut fastrand::Rng, slot: usize) -> (Value, Value) {
    loop {
        let old = random::service(random, &format!("case-{slot}"), slot);
        let new = random::changed(random, &old, slot);
        if [&old, &new].iter().all(|service| pipe(&["check", "-"], service.to_string()).code == 0) {
            return (old, new);
        }
    }
}

/// A stored Service with its ports sorted, and the values blanked that `manifest` leaves to the server.
fn comparable(stored: &Value, manifest: &Value) -> Value {
    let mut service = stored.clone();
    service["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = json!("");
    let (spec, asked) = (&mut service["spec"], &manifest["spec"]);
    for key in ["clusterIP", "clusterIPs", "healthCheckNodePort"] {
        if asked[key].is_null() && spec[key] != "None" {
            spec[key] = Value::Null;
        }
    }
    for port in spec["ports"].as_array_mut().into_iter().flatten() {
        let is_pinned = |own: &Value| {
            own["port"] == port["port"]
                && own["protocol"].as_str().unwrap_or("TCP") == port["protocol"]
                && own["nodePort"].is_number()
        };
        if port["nodePort"].is_number() && !items(&asked["ports"]).iter().any(is_pinned) {
            port["nodePort"] = json!("any");
        }
    }
    spec["ports"].as_array_mut().unwrap().sort_by_key(|port| format!("{}{}", port["port"], port["protocol"]));
    normalized(&service)
}

fn diff(old: &[Value], new: &[Value], flags: &[&str]) -> HashMap<String, Value> {
    let scratch = Scratch::with(&[("old.json", &list(old.to_vec())), ("new.json", &list(new.to_vec()))]);
    let run = scratch.render(&[&["diff", "old.json", "new.json", "-o", "json"], flags].concat());
    assert_eq!(run.stderr, "");
    run.lines()
        .into_iter()
        .map(|change| (change["service"].as_str().unwrap().replace("default/", ""), change))
        .collect()
}

#[test]
fn diff_predicts_what_apply_does_to_random_pairs() {
    let Some(server) = Server::start() else { return };
    let mut random = seeded();
    let (mut disagreements, mut outcomes) = (Vec::new(), HashMap::<_, usize>::new());
    for round in 0..case_count(210) / PAIRS_IN_A_ROUND {
        let (old, new): (Vec<Value>, Vec<Value>) = (0..PAIRS_IN_A_ROUND)
            .map(|offset| valid_pair(&mut random, round * PAIRS_IN_A_ROUND + offset))
            .unzip();
        let fresh = named(new.iter().map(|service| server.create(service).body).collect());
        server.clear();
        for flags in [&[][..], &["--server-side"]] {
            let apply = |services: &[Value]| {
                server.kubectl(&[&["apply", "-f", "-"], flags].concat(), &list(services.to_vec()))
            };
            apply(&old).ok();
            let dump = server.services();
            // The server completes one family under a dual-stack policy, and then refuses the same manifest.
            let again = diff(&dump, &old, flags);
            assert!(
                again.values().all(|change| change["patch"]["spec"]["ipFamilies"].is_array()),
                "{again:?}"
            );
            let applied = apply(&new);
            let live = named(server.services());
            server.clear();
            // Only client-side apply leaves a record of what was applied in a dump.
            let predictions =
                [Some(diff(&old, &new, flags)), flags.is_empty().then(|| diff(&dump, &new, flags))];
            for (old, new) in old.iter().zip(&new) {
                let refused = !applied.stdout.contains(&format!("service/{} ", name(new)));
                let converges =
                    !refused && comparable(&live[&name(new)], new) == comparable(&fresh[&name(new)], new);
                *outcomes.entry((refused, converges)).or_default() += 1;
                for (from_dump, changes) in predictions.iter().flatten().enumerate() {
                    let predicted = changes.get(&name(new)).map_or((false, true), |change| {
                        (change["refused"] == true, change["converges"] == true)
                    });
                    if predicted != (refused, converges) {
                        let said =
                            applied.stderr.lines().rfind(|line| line.contains(&format!("\"{}\"", name(new))));
                        disagreements.push(format!("{flags:?} dump {from_dump}: real {:?}, predicted {predicted:?} {said:?}\n  old {}\n  new {}\n  live {}\n  {:?}", (refused, converges), old["spec"], new["spec"], live[&name(new)]["spec"], changes.get(&name(new)).map(|change| change["hazards"][0].to_string())));
                    }
                }
            }
        }
        check_patches(&server, &old, &new, &mut disagreements);
    }
    println!("(refused, converges): {outcomes:?}");
    assert!(disagreements.is_empty(), "{} disagreements:\n{}", disagreements.len(), disagreements.join("\n"));
    assert_eq!(outcomes.len(), 3, "some outcome never came up");
}

/// Sent to the server, each patch must give every field that NEW states, and drop each that only OLD stated.
fn check_patches(server: &Server, old: &[Value], new: &[Value], disagreements: &mut Vec<String>) {
    let changes = diff(old, new, &["--server-side"]);
    for (old, new) in old.iter().zip(new) {
        let Some(change) = changes.get(&name(new)).filter(|change| change["converges"] == true) else {
            continue;
        };
        server.create(old);
        let patched = server.request(
            "PATCH",
            &format!("/{}", name(new)),
            "strategic-merge-patch+json",
            &change["patch"],
        );
        server.delete(old);
        let fresh = server.create(new).body;
        server.delete(new);
        if patched.status != 200 || comparable(&patched.body, new) != comparable(&fresh, new) {
            disagreements.push(format!(
                "patch {}\n  old {}\n  new {}\n  gave {} {}",
                change["patch"], old["spec"], new["spec"], patched.body["spec"], patched.body["message"]
            ));
        }
    }
}
