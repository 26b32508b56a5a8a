//! Seeded properties. `RENDER_SEED` and `RENDER_CASES` give other and longer runs.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::*;

/// JSON with everything but printable ASCII escaped, which is then also YAML.
fn ascii(value: &Value) -> String {
    let escape =
        |c: char| if (' '..='~').contains(&c) { c.to_string() } else { format!("\\U{:08x}", c as u32) };
    value.to_string().chars().map(escape).collect()
}

fn awkward_text() -> impl Strategy<Value = String> {
    prop_oneof![
        any::<String>(),
        "(?s).{0,6}",
        "[0-9eExXoOb_.:+TZ-]{0,8}",
        "[-?:,\\[\\]{}#&*!|>'\"%@` \n\r\t\\\\a~=<]{0,6}",
        "(\\{\\{|\\{%|\\{#|%\\}|\\}\\}|endraw|raw| |\\{|\r\n){0,6}",
        "(?i)(y|n|yes|no|on|off|true|null|\\.inf|\\.nan)"
    ]
}

proptest! {
    #![proptest_config(Config { cases: case_count(100) as u32, rng_seed: RngSeed::Fixed(seeded().u64(..)), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_string_survives_render_and_import(texts in prop::collection::vec(awkward_text(), 1..60)) {
        let notes: Value = texts.iter().enumerate().map(|(index, text)| (format!("a{index}"), text.as_str())).collect();
        let spec = ascii(&json!({"values": {"notes": notes}, "components": {"web": {"ports": 80, "annotations": "{{ values.notes }}"}}}));
        let stream = pipe(&["-"], spec).ok();
        prop_assert_eq!(&documents(&stream)[0]["metadata"]["annotations"], &notes);
        prop_assert_eq!(pipe(&["-"], pipe(&["import", "-"], &stream).ok()).ok(), stream);
    }
}

#[test]
fn an_accepted_spec_gives_services_that_pass_check_and_import() {
    let (mut random, mut accepted) = (seeded(), 0);
    for _ in 0..case_count(150) {
        let spec = random::spec(&mut random);
        let run = pipe(&["-", "-e", "one"], &spec);
        if run.code != 0 || run.stdout.is_empty() {
            continue;
        }
        accepted += 1;
        pipe(&["check", "-"], &run.stdout).ok();
        let as_json: Value =
            serde_json::from_str(&pipe(&["-", "-e", "one", "-o", "json"], &spec).ok()).unwrap();
        assert_eq!(items(&as_json["items"]), documents(&run.stdout), "{spec}");
        let again = services(&pipe(&["import", "-"], &run.stdout).ok(), &[]);
        assert_eq!(
            Vec::from_iter(again.iter().map(normalized)),
            Vec::from_iter(documents(&run.stdout).iter().map(normalized)),
            "{spec}"
        );
    }
    assert!(accepted > 75, "only {accepted} specs were valid");
}

#[test]
fn import_then_render_is_the_identity() {
    let (mut random, mut valid) = (seeded(), 0);
    for slot in 0..case_count(400) {
        let mut service = random::service(&mut random, "web", slot);
        random::mutate(&mut random, &mut service, slot);
        if pipe(&["check", "-"], service.to_string()).code == 0
            && service["metadata"]["resourceVersion"].is_null()
            && service["metadata"]["deletionTimestamp"].is_null()
        {
            valid += 1;
            let spec = pipe(&["import", "-"], service.to_string()).ok();
            assert_eq!(normalized(&services(&spec, &[])[0]), normalized(&service), "{spec}");
        }
    }
    assert!(valid > 100, "only {valid} Services were valid");
}

#[test]
fn mutated_input_never_panics() {
    let mut seeds: Vec<Vec<u8>> = ["argocd", "multi-cloud"]
        .map(|name| std::fs::read(project(&format!("examples/{name}/spec.yaml"))).unwrap())
        .into();
    seeds.extend(
        crate::cases::all().into_iter().flat_map(|case| case.files).map(|(_, text)| text.into_bytes()),
    );
    let pieces: [&[u8]; 24] = [
        b"{{",
        b"}}",
        b"{%",
        b"\"",
        b"'",
        b"\n",
        b"\r",
        b"\t",
        b": ",
        b"- ",
        b"[",
        b"{",
        b"&a ",
        b"*a",
        b"<<: ",
        b"null",
        b"---\n",
        b"!",
        b"\xff",
        "é".as_bytes(),
        b"99999999999",
        b"? ",
        b"|\n",
        b"$",
    ];
    let (mut random, scratch) = (seeded(), Scratch::new());
    for _ in 0..case_count(300) {
        let mut bytes = random.choice(&seeds).unwrap().clone();
        scratch.write("old.yaml", &bytes);
        for _ in 0..random.usize(1..4) {
            let (at, from) = (random.usize(..=bytes.len()), random.usize(..bytes.len()));
            let copied = bytes[from..bytes.len().min(from + random.usize(..12))].to_vec();
            let piece = if random.bool() { random.choice(pieces).unwrap().to_vec() } else { copied };
            bytes.splice(at..bytes.len().min(at + random.usize(..6)), piece);
        }
        scratch.write("new.yaml", &bytes);
        for command in [
            "check new.yaml",
            "new.yaml",
            "import new.yaml",
            "report new.yaml -o markdown",
            "diff old.yaml new.yaml",
            "expose -f new.yaml",
        ] {
            let run = scratch.render(&command.split(' ').collect::<Vec<_>>());
            assert!(
                matches!(run.code, 0 | 1),
                "{command}: {}\n{}",
                run.stderr,
                String::from_utf8_lossy(&bytes)
            );
        }
    }
}
