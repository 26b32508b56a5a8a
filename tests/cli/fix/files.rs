//! How fixed files are written, and generated ones brought up to date.

use super::{fix, service};
use crate::support::*;

#[test]
fn the_encoding_and_the_line_endings_stay() {
    let text = |ports: &str| format!("# Größe 🙂\n{}", service(ports));
    let wrong = text("ports:\n- port: 80  # é\n- {name: b, port: 81, protocol: udp}");
    let right = text("ports:\n- name: port-80\n  port: 80  # é\n- {name: b, port: 81, protocol: UDP}");
    fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
    }
    let forms: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.trim_end().into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for form in forms {
        let scratch = Scratch::new();
        scratch.write("web.yaml", form(&wrong));
        fix(&scratch).ok();
        assert_eq!(std::fs::read(scratch.path("web.yaml")).unwrap(), form(&right));
    }
}

#[test]
fn a_link_and_the_permissions_stay() {
    let scratch = Scratch::with(&[("kept/web.txt", &service("ports: [{port: 80, protocol: tcp}]"))]);
    scratch.shell("chmod 640 kept/web.txt && ln -s kept/web.txt web.yaml").ok();
    fix(&scratch).ok();
    assert_eq!(scratch.read("kept/web.txt"), service("ports: [{port: 80, protocol: TCP}]"));
    assert_eq!(
        scratch.shell("readlink web.yaml; ls -lL web.yaml | cut -c-10").ok(),
        "kept/web.txt\n-rw-r-----\n"
    );
    assert_eq!(scratch.files("."), ["kept/web.txt", "web.yaml"]);
}

#[test]
fn a_read_only_file_is_left() {
    let wrong = service("ports: [{port: 80, protocol: tcp}]");
    let scratch = Scratch::with(&[("web.yaml", &wrong)]);
    scratch.shell("chmod 444 web.yaml").ok();
    let run = scratch.render(&["check", "--fix", "."]);
    assert!(run.stderr.contains("left web.yaml alone: it is read-only"), "{}", run.stderr);
    assert_eq!((run.code, scratch.read("web.yaml")), (1, wrong));
}

const SPEC: &str = "components: {web: {ports: 80}, old: {ports: 81}}\nenvironments: {dev: {}, test: {}}\n";

fn with_outputs(spec: &str) -> Scratch {
    let scratch = Scratch::with(&[("spec.yaml", spec)]);
    scratch.shell("render spec.yaml -k tree && render spec.yaml -e dev -w dev.yaml").ok();
    scratch
}

#[test]
fn stale_outputs_become_what_the_mended_spec_gives() {
    let scratch = with_outputs(SPEC);
    scratch.write("dev.yaml", scratch.read("dev.yaml").replace('\n', "\r\n"));
    let right = "components: {web: {ports: 8080}, new: {ports: 82}}\nenvironments: {dev: {}}\n";
    scratch.write("spec.yaml", right.replace("ports: 82", "prots: 82"));
    fix(&scratch).ok();
    let fresh = with_outputs(right);
    assert_eq!(scratch.read("dev.yaml"), fresh.read("dev.yaml").replace('\n', "\r\n"));
    scratch.shell(&format!("diff -r tree '{}'", fresh.path("tree").display())).ok();
}

#[test]
fn an_output_follows_a_fix_to_its_spec() {
    let scratch = with_outputs(&SPEC.replace("80}", "80, annotations: {prometheus.io/scrap: 'true'}}"));
    scratch.render(&["check", "--fix", "spec.yaml"]).ok();
    assert!(scratch.read("dev.yaml").contains("prometheus.io/scrape:"));
    assert!(scratch.read("tree/base/service-web.yaml").contains("prometheus.io/scrape:"));
}

#[test]
fn an_output_that_would_open_a_service_stays_stale() {
    let scratch = with_outputs(SPEC);
    let opened = SPEC.replace("80}", "80, expose: node}");
    scratch.write("spec.yaml", opened.replace("ports: 81", "prots: 81"));
    let run = fix(&scratch);
    assert_eq!((run.code, scratch.read("spec.yaml")), (1, opened));
    assert!(run.stderr.contains("held back: tree: Generate it again, since it may open"), "{}", run.stderr);
    assert_eq!(scratch.shell("grep -rl NodePort .").stdout, "");
}

#[test]
fn a_generated_file_is_never_edited_in_place() {
    let scratch = Scratch::new();
    scratch.pipe(&["-", "-w", "web.yaml"], "components: {web: {ports: 53/udp}}").ok();
    let edited = scratch.read("web.yaml").replace("UDP", "udp");
    scratch.write("web.yaml", &edited);
    assert_eq!((fix(&scratch).code, scratch.read("web.yaml")), (1, edited));
}

#[test]
fn a_tree_with_a_read_only_file_is_left_whole() {
    let scratch = with_outputs(SPEC);
    scratch.shell("chmod 444 tree/base/service-web.yaml; sed -i 's/: 8/: 9/g' spec.yaml").ok();
    let run = scratch.render(&["check", "--fix", "."]);
    assert!(run.stderr.contains("left tree alone: tree/base/service-web.yaml is read-only"), "{run:?}");
    assert_eq!(scratch.shell("grep -rl 'port: 9' .").ok(), "./dev.yaml\n");
}

#[test]
fn a_spec_and_its_outputs_change_together_or_not_at_all() {
    for obstacle in ["chmod 444 spec.yaml", "chmod 444 dev.yaml", "sed -i '1s/,.sum.:.*/}/' dev.yaml"] {
        let scratch = with_outputs(&SPEC.replace("80}", "80, annotations: {prometheus.io/scrap: 'true'}}"));
        scratch.shell(obstacle).ok();
        scratch.render(&["check", "--fix", "."]);
        assert_eq!(scratch.shell("grep -rl io/scrape .").stdout, "", "{obstacle}");
    }
}

#[test]
fn the_owner_and_hard_links_stay() {
    let (wrong, right) = (service("ports: [{port: '80'}]"), service("ports: [{port: 80}]"));
    for link in ["true", "ln web.yaml other.txt"] {
        let scratch = Scratch::with(&[("web.yaml", &wrong)]);
        // Only root can give a file away.
        scratch
            .shell(&format!("{link}; chmod 640 web.yaml; [ $(id -u) != 0 ] || chown 1234:5678 web.yaml"))
            .ok();
        let identity = || scratch.shell("ls -lnA | awk 'NR > 1 {print $1, $2, $3, $4, $NF}'").ok();
        let before = identity();
        fix(&scratch).ok();
        assert_eq!(identity(), before);
        scratch.files(".").iter().for_each(|file| assert_eq!(scratch.read(file), right));
    }
}

#[test]
fn a_failed_write_leaves_a_linked_file_as_it_was() {
    let wrong = service("ports: [{port: 80, protocol: tcp}]");
    let large = wrong.replace("web", "api") + &"# filler\n".repeat(1000);
    let scratch = Scratch::with(&[("a.yaml", &wrong), ("b.yaml", &large)]);
    let said = scratch.shell("ln a.yaml a.txt; ulimit -f 2; render check --fix .").fails(2);
    assert!(said.contains("nothing was changed"), "{said}");
    assert_eq!((scratch.read("a.txt"), scratch.read("b.yaml"), scratch.files(".").len()), (wrong, large, 3));
}

#[test]
fn no_file_outside_the_repository_changes() {
    let wrong = service("ports: [{port: 80, protocol: tcp}]");
    for (inside, command) in [
        ("ln -s ../out/web.yaml web.yaml", "render check --fix ."),
        ("ln -s ../out/web.yaml web.yaml", "render check --fix web.yaml"),
        ("ln -s ../out/web.yaml web.yaml", "render check --fix --changed web.yaml"),
        ("echo 'resources: [../out]' > kustomization.yaml", "render check --fix ."),
        ("ln -s ../out base; echo 'resources: [base]' > kustomization.yaml", "render check --fix ."),
    ] {
        for git in ["git init -q", "true"] {
            let scratch = Scratch::with(&[
                ("out/web.yaml", &wrong),
                ("out/kustomization.yaml", "resources: [web.yaml]"),
            ]);
            let said = scratch.shell(&format!("mkdir repo; cd repo; {git}; {inside}; {command}")).stderr;
            let is_told = said.contains("web.yaml alone: it lies outside the repository");
            assert!(is_told || inside.contains("resources"), "{git}; {inside}; {command}\n{said}");
            assert_eq!(scratch.read("out/web.yaml"), wrong);
            scratch.shell("cd repo; render check --fix ../out").ok();
        }
    }
}
