//! How the report is laid out: its width, its order, and the rows of the page.

use crate::support::*;

const SPEC: &str = "\
namespace: a-namespace-with-a-long-name
platform: gke
gateways:
  office: {ingress: nginx, reach: private, allow: [10.0.0.0/8, 192.168.0.0/16], pods: ingress/nginx}
  edge: {gateway: infra/edge, reach: public}
  other: {ingress: traefik}
components:
  db: {ports: 5432, from: [admin, shop]}
  ssh: {ports: 22, expose: node}
  admin: {ports: 80, route: {host: admin.internal.example.com, via: office}}
  wiki: {ports: 80, route: {host: wiki.example.com, via: other}}
  shop: {ports: 80, route: {host: shop.example.com, path: /a/long/path, via: edge}}
  mail: {ports: {smtp: 25, submission: 587, imap: 143, imaps: 993, sieve: 4190}, expose: public, allow: 203.0.113.0/24}
environments: {dev: {}, prod: {}}
";

fn table(scratch: &Scratch, columns: usize) -> String {
    scratch.shell(&format!("COLUMNS={columns} render report .")).ok()
}

fn widest(text: &str) -> usize {
    text.lines().map(|line| line.chars().count()).max().unwrap()
}

/// Each row of the tables with the lines below it, and then with what its table says of every row.
fn rows(text: &str) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for table in text.split("\n\n").filter(|part| part.contains("REACH")) {
        let (shared, rest) = table.split_once("REACH").unwrap();
        for line in rest.lines().skip(1) {
            if !line.starts_with(' ') {
                rows.push(shared.into());
            }
            *rows.last_mut().unwrap() += &format!(" {line}");
        }
    }
    rows.iter().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect()
}

#[test]
fn the_table_fits_any_width_and_each_row_keeps_every_cell() {
    let scratch = Scratch::with(&[("spec.yaml", SPEC)]);
    let wide = table(&scratch, 1000);
    let is_row = |line: &&str| line.contains("spec.yaml:");
    let cells = Vec::from_iter(wide.lines().filter(is_row).map(|line| line.split("  ").map(str::trim)));
    assert!(cells.len() == 18 && widest(&wide) > 200, "{wide}");
    for columns in [64, 72, 80, 100, 133, 180] {
        let text = table(&scratch, columns);
        assert!(widest(&text) <= columns, "{text}");
        assert_eq!(rows(&text).len(), cells.len(), "{text}");
        for (row, cells) in rows(&text).iter().zip(&cells) {
            for cell in cells.clone().filter(|cell| *cell != "-") {
                assert!(row.contains(cell), "{cell} is not in {row}");
            }
        }
    }
    assert_eq!(scratch.render(&["report", "."]).ok(), table(&scratch, 120));
    assert_eq!(scratch.shell("COLUMNS=wide render report .").ok(), table(&scratch, 120));
    assert_eq!(table(&scratch, 1), table(&scratch, 40));
}

#[test]
fn the_widest_reach_comes_first() {
    let scratch = Scratch::with(&[("spec.yaml", SPEC)]);
    for format in ["table", "markdown"] {
        let text = scratch.render(&["report", ".", "-e", "prod", "-o", format]).ok();
        let firsts = text.lines().filter_map(|line| line.trim_start_matches("| ").split(' ').next());
        let reaches =
            firsts.filter(|word| ["public", "unknown", "private", "node", "cluster"].contains(word));
        assert_eq!(
            Vec::from_iter(reaches).join(" "),
            "public public unknown private node cluster public unknown private"
        );
    }
}

#[test]
fn warnings_are_left_to_check_unless_they_are_denied() {
    let scratch =
        Scratch::with(&[("spec.yaml", "components:\n  db: {ports: 5432, expose: public}\nplatform: gke\n")]);
    assert_eq!(
        scratch.render(&["report", "."]).stderr,
        "note: `render check` has warnings on these inputs.\n"
    );
    assert_eq!(scratch.render(&["report", ".", "--ignore", "public-datastore"]).stderr, "");
    assert!(scratch.render(&["report", ".", "--deny", "warnings"]).fails(1).contains("public-datastore"));
}

#[test]
fn each_row_of_the_page_has_its_cluster_its_filter_and_its_policy() {
    let config = "deploy: {east: [spec.yaml:prod], west: [spec.yaml:dev]}";
    let scratch = Scratch::with(&[("spec.yaml", SPEC), (".render-config.yaml", config)]);
    let page = scratch.render(&["report", ".", "-o", "html"]).ok();
    let facts = |line: &str| {
        let name = line.split_once("long-name/<wbr>").unwrap().1.split('<').next().unwrap();
        let data =
            |key: &str| line.split_once(&format!("data-{key}=\"")).unwrap().1.split('"').next().unwrap();
        format!("{name}: {}, {}", data("filter"), data("policy"))
    };
    let east =
        page.lines().filter(|line| line.starts_with("<tr id") && line.contains("data-cluster=\"east\""));
    assert_eq!(
        Vec::from_iter(east.map(facts)),
        [
            "shop: no filter seen, anyone may call",
            "mail: filtered, anyone may call",
            "wiki: no filter seen, anyone may call",
            "admin: filtered, anyone may call",
            "ssh: no filter seen, anyone may call",
            "db: , callers limited",
        ]
    );
    assert!(page.contains("<option>east</option><option>west</option>") && page.contains("each cluster"));
}
