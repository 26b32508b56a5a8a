//! Input past a limit is refused, under a 1 GB cap on memory. The benchmark times these refusals.

use crate::support::*;

fn refusal(spec: &str) -> String {
    let scratch = Scratch::with(&[("spec.yaml", spec)]);
    let said = scratch.shell("ulimit -v 1000000; render spec.yaml -k out").fails(1);
    assert!(said.starts_with("error[limit-exceeded]") && said.len() < 5000, "{said}");
    said
}

fn with_note(template: &str) -> String {
    format!("components: {{web: {{ports: 80, annotations: {{note: \"{template}\"}}}}}}")
}

fn components(count: usize, body: &str) -> String {
    format!(
        "components:\n{}",
        (0..count).map(|index| format!("  c{index}: {{{body}}}\n")).collect::<String>()
    )
}

#[test]
fn size() {
    let scratch = Scratch::new();
    assert!(
        scratch.shell("truncate -s 65M spec.yaml; render spec.yaml").fails(1).contains("limit of 64 MiB")
    );
    assert!(scratch.shell("render - < /dev/zero").fails(1).contains("limit of 64 MiB"));
}

#[test]
fn nesting() {
    let chained: String = (1..200).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1)).collect();
    for spec in [
        "[".repeat(100_000),
        "- ".repeat(100_000),
        "{a: ".repeat(200) + &"}".repeat(200),
        format!("a0: &a0 x\n{chained}"),
    ] {
        assert!(refusal(&spec).contains("128 levels"));
    }
}

#[test]
fn aliases() {
    let levels: String = (1..12)
        .map(|level| format!("  a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)))
        .collect();
    assert!(refusal(&format!("values:\n  a0: &a0 x\n{levels}components: {{}}")).contains("aliases expand"));
}

#[test]
fn template_work() {
    let loops = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    for template in [
        loops,
        "{{ 'x' * 99999999 }}",
        "{{ range(99999) }}",
        "{{ [[0] * 999] * 999 }}",
        &format!("{{{{ 1{} }}}}", " + 1".repeat(100_000)),
    ] {
        refusal(&with_note(template));
    }
    let slow = "defaults: {ports: 80, labels: {a: '{% for a in range(9000) %}{% endfor %}{{ name }}'}}\n";
    assert!(refusal(&(slow.to_owned() + &components(5000, ""))).contains("256 MiB"));
}

#[test]
fn deep_templates_do_not_overflow_the_stack() {
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("not ", ""),
        ("-", ""),
        ("", ".a"),
        ("", "|trim"),
        ("", " ~ 1"),
        ("1 if 1 else ", ""),
    ] {
        for depth in [140, 490, 990, 20_000] {
            let spec = format!(
                "defaults: {{annotations: {{a: '{{{{ {}name{} }}}}'}}}}\n{}",
                open.repeat(depth),
                close.repeat(depth),
                components(130, "ports: 80")
            );
            assert!(matches!(pipe(&["-"], spec).code, 0 | 1), "{open}{close} {depth}");
        }
    }
}

#[test]
fn output() {
    assert!(refusal(&components(1, "ports: 80, perPod: {count: 10001}")).contains("limit of 10000"));
    assert!(refusal(&components(200, "ports: 80, perPod: {count: 10000}")).contains("250000 Services"));
    assert!(
        refusal(&format!(
            "defaults: {{annotations: {{a: {}}}}}\n{}",
            "x".repeat(200_000),
            components(5000, "ports: 80")
        ))
        .contains("256 MiB")
    );
}

#[test]
fn diagnostics_shown() {
    let spec = components(150, "ports: 0");
    let said = pipe(&["-"], &spec).fails(1);
    assert_eq!(said.matches("error[").count(), 100);
    assert!(said.contains("and 50 more"));
    assert_eq!(pipe(&["check", "-", "-o", "json"], &spec).lines().len(), 150);
}
