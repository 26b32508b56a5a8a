//! Many like changes are said once.

use crate::support::*;

/// A spec of 30 components. `more` gives further keys for each, by its number.
fn spec(top: &str, more: impl Fn(usize) -> String) -> String {
    let components = (0..30).map(|number| format!("  app{number}: {{ports: 80, {}}}\n", more(number)));
    format!("{top}\ncomponents:\n{}", String::from_iter(components))
}

fn none(_: usize) -> String {
    String::new()
}

fn diff(old: &str, new: &str, format: &str) -> Run {
    Scratch::with(&[("old.yaml", old), ("new.yaml", new)])
        .render(&["diff", "old.yaml", "new.yaml", "-o", format])
}

#[test]
fn the_change_is_said_once_and_every_service_is_named() {
    let odd_one = |number| if number == 7 { "sticky: true".into() } else { String::new() };
    let (old, new) = (spec("", none), spec("defaults: {labels: {team: app3}}", odd_one));
    for format in ["human", "markdown"] {
        let said = diff(&old, &new, format).ok();
        assert!(said.contains("update 29 Services alike\n") && said.contains("update app7\n"), "{said}");
        assert!(said.matches("team").count() == 2 && said.contains("30 to update."), "{said}");
        let words = Vec::from_iter(said.split([' ', ',', '\n']));
        assert!((0..30).all(|number| words.contains(&format!("app{number}").as_str())), "{said}");
    }
    assert_eq!(diff(&old, &new, "json").lines().len(), 30);
}

#[test]
fn no_hazard_is_hidden() {
    let gateways = "gateways: {edge: {ingress: nginx, reach: public}}";
    let route = |number| format!("route: app{number}.example.com");
    let (old, new) = (spec(gateways, none), spec(gateways, route));
    let changes = diff(&old, &new, "json").lines();
    for format in ["human", "markdown"] {
        let said = diff(&old, &new, format).ok();
        assert!(said.contains("30 Services alike, each with its own {name}"), "{said}");
        assert_eq!(said.matches("route {name}.example.com/").count(), 1, "{said}");
        for change in &changes {
            let (message, help) = change["hazards"][0]["message"].as_str().unwrap().split_once("; ").unwrap();
            assert!(
                said.contains(&format!("{message} (for {})", change["service"].as_str().unwrap())),
                "{said}"
            );
            assert_eq!(said.matches(help).count(), 1, "{said}");
        }
    }
}

#[test]
fn a_hazard_that_all_have_is_said_once_and_still_fails_the_run() {
    let (old, new) = (spec("", none), spec("defaults: {expose: headless}", none));
    let run = diff(&old, &new, "human");
    assert!(run.code == 1 && run.stdout.starts_with("recreate 30 Services alike (refused)\n"), "{run:?}");
    assert!(
        run.stdout.matches("error[change-refused]").count() == 1 && !run.stdout.contains("(for"),
        "{run:?}"
    );
}

#[test]
fn each_build_is_named_and_a_hazard_that_one_ignores_says_whose_it_is() {
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: web}, ports: [{port: 80}]}";
    let overlay = "resources: [../base]";
    let scratch = Scratch::committed(&[
        ("base/service.yaml", service),
        ("base/kustomization.yaml", "resources: [service.yaml]"),
        ("a/kustomization.yaml", overlay),
        ("b/kustomization.yaml", overlay),
        ("c/kustomization.yaml", overlay),
        (".render-config.yaml", "paths: {b/: {ignore: selector-changed}}"),
    ]);
    scratch.write("base/service.yaml", service.replace("app: web", "app: shop"));
    let said = scratch.render(&["diff", "--from", "HEAD", "."]).ok();
    assert!(said.contains("\n  for web in a\n  for web in b\n  for web in c\n"), "{said}");
    assert!(said.contains("(for web in a; web in c)"), "{said}");
}

#[test]
fn like_changes_that_are_not_judged_are_said_once_and_every_file_is_named() {
    let widget = |name: &str, spec: &str| {
        format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n")
    };
    let files = ["a", "b", "c", "d"].map(|name| (format!("{name}.yaml"), widget(name, "size: 1, shape: 1")));
    let scratch = Scratch::committed(&files.each_ref().map(|(file, text)| (file.as_str(), text.as_str())));
    for name in ["a", "b", "d"] {
        scratch.write(&format!("{name}.yaml"), widget(name, "size: 2, shape: 1"));
    }
    scratch.write("c.yaml", widget("c", "size: 1, shape: 2"));
    let said = |format| scratch.render(&["diff", "--from", "HEAD", ".", "-o", format]).stdout;
    assert_eq!(
        said("human"),
        "warning[change-not-judged]: c.yaml changed, and was not judged (Widget c changes in spec.shape)\n\
         warning[change-not-judged]: 3 files changed alike, and were not judged (Widget changes in spec.size)\n  \
         in a.yaml, b.yaml, d.yaml\n\n4 changed files not judged.\n"
    );
    assert!(said("markdown").ends_with("\n  - a.yaml\n  - b.yaml\n  - d.yaml\n"), "{}", said("markdown"));
}
