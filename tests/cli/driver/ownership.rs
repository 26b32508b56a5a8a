//! `render` replaces and deletes only what the same spec wrote there.

mod edits;

use crate::support::*;

const SPEC: &str = "components: {web: {ports: 80}, db: {ports: 5432}}\nenvironments: {prod: {}, dev: {components: {web: {expose: node}}}}\n";

fn with_tree() -> Scratch {
    let scratch = Scratch::with(&[
        ("spec.yaml", SPEC),
        ("other.render.yaml", "components: {api: {ports: 80}}\nenvironments: {prod: {}}"),
    ]);
    scratch.git_init();
    scratch.render(&["spec.yaml", "-k", "out"]).ok();
    scratch
}

fn state(scratch: &Scratch, folder: &str) -> String {
    scratch.shell(&format!("find {folder} | sort; find {folder} -type f | sort | xargs cat")).ok()
}

/// Makes the tree one that an earlier release wrote.
const AS_FIRST_RELEASED: &str = r#"find out -type f | xargs sed -i -E '1s/,"(overlay|sum)":"[a-z0-9]*"//g'"#;

const WITHOUT_CHECKSUMS: &str = r#"find . -name '*.yaml' | xargs sed -i '1s/,"sum":"[a-f0-9]*"//'"#;

#[test]
fn a_copy_inside_the_tree_is_left_alone() {
    for before in ["true", AS_FIRST_RELEASED] {
        let scratch = with_tree();
        scratch.shell(&format!("{before}; cp -r out/overlays/dev out/overlays/mine; sed -i s/NodePort/LoadBalancer/ out/overlays/mine/patch-web.yaml")).ok();
        scratch.shell("sed s/db/cache/ out/base/service-db.yaml > out/base/service-cache.yaml").ok();
        let copies = "out/overlays/mine out/base/service-cache.yaml";
        let copied = state(&scratch, copies);
        for flags in ["", "--force", "--check"] {
            let run = scratch.shell(&format!("render spec.yaml -k out {flags}"));
            assert!(
                run.stderr.contains("left out/overlays/mine alone")
                    && run.stderr.contains("left out/base/service-cache.yaml alone"),
                "{run:?}"
            );
            assert_eq!((run.code, state(&scratch, copies)), (0, copied.clone()));
        }
        assert_eq!(
            scratch.render(&["check", "spec.yaml", "-o", "json"]).findings(),
            [
                "stale-output out/base/service-cache.yaml:1",
                "output-unverified out/overlays/mine/kustomization.yaml:1"
            ]
        );
    }
}

#[test]
fn a_new_environment_does_not_replace_a_copy_of_its_name() {
    let scratch = with_tree();
    scratch
        .shell("cp -r out/overlays/dev out/overlays/mine; sed -i 's/prod: {}/prod: {}, mine: {}/' spec.yaml")
        .ok();
    assert!(scratch.render(&["spec.yaml", "-k", "out"]).fails(2).contains("a copy of the overlay `dev`"));
}

#[test]
fn each_deleted_file_is_named() {
    let scratch = with_tree();
    scratch.write("spec.yaml", "components: {web: {ports: 80}}\nenvironments: {prod: {}}");
    let deleted = ["base/service-db.yaml", "overlays/dev/kustomization.yaml", "overlays/dev/patch-web.yaml"];
    assert_eq!(
        scratch.render(&["spec.yaml", "-k", "out"]).stderr,
        deleted.map(|path| format!("note: deleted out/{path}\n")).concat()
    );
}

#[test]
fn another_specs_output_takes_force() {
    for (first, second, reason) in [
        ("true", "other.render.yaml -k out", "generated from spec.yaml"),
        (
            "render spec.yaml other.render.yaml -e prod -k both",
            "spec.yaml -e prod -k both",
            "generated from other.render.yaml",
        ),
        ("render . -e prod -k both", "spec.yaml -e prod -k both", "generated from other.render.yaml"),
        (
            "render spec.yaml -e dev -w a.yaml",
            "other.render.yaml -e prod -w a.yaml",
            "generated from spec.yaml",
        ),
        ("render spec.yaml -e dev -w a.yaml", "- -e dev -w a.yaml < spec.yaml", "generated from spec.yaml"),
        (
            "render spec.yaml -e dev -w a.yaml; sed -i '1s/:1,/:2,/' a.yaml",
            "spec.yaml -e dev -w a.yaml",
            "a newer render",
        ),
        ("mv spec.yaml moved.yaml", "other.render.yaml -k out", "no Service in common"),
    ] {
        let scratch = with_tree();
        scratch.shell(first).ok();
        let before = state(&scratch, "*");
        let said = scratch.shell(&format!("render {second}")).fails(2);
        assert!(said.contains(reason) && said.contains("--force"), "{second}: {said}");
        assert_eq!(state(&scratch, "*"), before);
        scratch.shell(&format!("render {second} --force; render {second} --check")).ok();
    }
}

#[test]
fn a_spec_that_moved_or_gained_company_takes_over_its_tree() {
    for (change, specs) in [
        ("mkdir app; mv spec.yaml app/", "app/spec.yaml"),
        (
            "mv spec.yaml shop.render.yaml; sed -i 's/, db: {ports: 5432}//' shop.render.yaml",
            "shop.render.yaml",
        ),
        ("echo 'components: {api: {ports: 80}}' > other.render.yaml", "spec.yaml other.render.yaml"),
        ("rm other.render.yaml", "."),
        ("ln -s spec.yaml link.yaml", "link.yaml"),
    ] {
        let scratch = with_tree();
        scratch.shell(&format!("{change}; render {specs} -k out")).ok();
        scratch.shell(&format!("mv out kept; render {specs} -k out; diff -r kept out")).ok();
    }
}

#[test]
fn no_input_is_overwritten_even_by_force() {
    let scratch = Scratch::with(&[
        ("s/spec.yaml", "values: {a: 1}\ncomponents: {web: {ports: 80}}"),
        ("s/service-web.yaml", "a: 2"),
    ]);
    let before = state(&scratch, "s");
    for flags in ["-w s/spec.yaml", "-w s/../s/spec.yaml -o json", "--values s/service-web.yaml -k s"] {
        assert!(
            scratch.shell(&format!("render s {flags} --force")).fails(2).contains("it is an input"),
            "{flags}"
        );
    }
    let refusal = scratch.shell("render - -w s/spec.yaml --force < s/spec.yaml").fails(2);
    assert!(refusal.contains("it is a spec"), "{refusal}");
    assert_eq!(state(&scratch, "s"), before);
}

#[test]
fn runs_at_once_leave_the_tree_of_one_of_them() {
    let components: String =
        (0..150).map(|n| format!("  s{n}: {{name: '{{{{ values.run }}}}-{n}', ports: 80}}\n")).collect();
    let scratch = Scratch::with(&[("spec.yaml", &format!("values: {{run: a}}\ncomponents:\n{components}"))]);
    for _ in 0..3 {
        scratch.shell("for run in a b c; do render spec.yaml --set run=$run -k out 2>/dev/null & done; wait -n; wait -n; wait -n").ok();
        assert_eq!(scratch.files("out").len(), 151);
        scratch.render(&["check", "out", "--deny", "warnings"]).ok();
    }
}

#[test]
fn a_read_only_overlay_stops_the_run_before_anything_changes() {
    // Root may write anywhere, so it steps down.
    let user = "$([ $(id -u) != 0 ] || echo setpriv --reuid=65534 --regid=65534 --clear-groups)";
    for change in ["s/expose: node/expose: headless/", "s/, dev: .*/}/"] {
        let scratch = with_tree();
        scratch.shell(&format!("sed -i 's/5432/5433/; {change}' spec.yaml; cp $(which render) .; chmod -R a+rwX .; chmod a-w out/overlays/dev")).ok();
        let before = state(&scratch, "out");
        let said = scratch.shell(&format!("{user} ./render spec.yaml -k out")).fails(2);
        assert!(said.contains("out/overlays/dev/") && said.contains("nothing was changed"), "{said}");
        assert_eq!(state(&scratch, "out"), before);
        scratch.shell("chmod u+w out/overlays/dev").ok();
    }
}
