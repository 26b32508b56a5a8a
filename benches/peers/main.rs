//! `render` beside its peers, as Markdown tables. `cargo bench -- NAME` runs one part.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)]

mod charts;
mod clusters;
mod editing;
mod inputs;
mod measure;
mod mixed;
mod overlays;
mod oversized;
mod repositories;
mod routes;

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use inputs::write;
use measure::{Job, median, side_by_side};

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts: [(&str, fn()); _] = [
        ("helm", helm),
        ("rendering", rendering),
        ("routes", routes),
        ("checking", checking),
        ("repositories", repositories::run),
        ("overlays", overlays::run),
        ("clusters", clusters::run),
        ("charts", charts::run),
        ("editing", editing::run),
        ("scaling", scaling),
        ("refusals", refusals),
    ];
    for (name, run) in
        parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n## {name}\n");
        run();
    }
}

/// The objects in a YAML stream or a JSON array, by name.
fn objects(job: &Job) -> Vec<Value> {
    let output = job.output();
    assert!(output.status.success(), "{}: {}", job.line, String::from_utf8_lossy(&output.stderr));
    let mut objects: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        serde_yaml::Deserializer::from_slice(&output.stdout)
            .map(|document| Value::deserialize(document).unwrap())
            .collect()
    });
    objects.sort_by_cached_key(|object| object["metadata"]["name"].to_string());
    objects
}

const RENDERING_HEAD: &str = "| Input | Components | Peer | Peer's time | render's | Times as fast | MiB: peer, render |\n|---|---|---|---|---|---|---|";
const HELM: (&str, &str) = ("Helm", "helm template chart");

fn helm() {
    println!("{RENDERING_HEAD}");
    for count in [10, 1000, 10_000] {
        beside(HELM, ("alike", inputs::for_all_tools), count);
    }
    beside(HELM, ("mixed", mixed::write_inputs), 10_000);
}

fn routes() {
    println!("{RENDERING_HEAD}");
    beside(HELM, ("an Ingress each", routes::write_ingresses), 10_000);
    beside(HELM, ("an HTTPRoute each", routes::write_http_routes), 10_000);
}

fn rendering() {
    println!("{RENDERING_HEAD}");
    for (peer, count) in [
        (("jrsonnet", "jrsonnet main.jsonnet"), 10_000),
        (("CUE", "cue export main.cue data.json -e out"), 10_000),
        (("kustomize", "kustomize build base"), 1000),
    ] {
        beside(peer, ("alike", inputs::for_all_tools), count);
    }
}

/// Makes the same objects with `render` and with a peer, which is given as its name and command line.
fn beside((name, line): (&str, &str), (input, write_inputs): (&str, fn(&Path, usize)), count: usize) {
    let folder = tempfile::tempdir().unwrap();
    write_inputs(folder.path(), count);
    let jobs = ["render spec.yaml", line].map(|line| Job::new(folder.path(), line).freshly_installed());
    let [ours, theirs] = jobs.each_ref().map(objects);
    assert!(ours.len() >= count && ours == theirs, "{name} gives other objects");
    let runs = std::array::from_fn(|_| side_by_side(jobs.each_ref(), 3));
    let ratio = |[ours, theirs]: [measure::Cost; 2]| theirs.milliseconds / ours.milliseconds;
    let ([ours, theirs], mut all) = (median(runs, ratio), runs.map(ratio));
    all.sort_by(f64::total_cmp);
    println!(
        "| {input} | {count} | {name} | {:.0} ms | {:.1} ms | {:.1}× ({:.0}–{:.0}) | {:.0}, {:.0} |",
        theirs.milliseconds,
        ours.milliseconds,
        ratio([ours, theirs]),
        all[0],
        all[all.len() - 1],
        theirs.mebibytes,
        ours.mebibytes
    );
}

fn checking() {
    const FILES: usize = 10_000;
    const SAMPLE: usize = 100;
    let folder = tempfile::tempdir().unwrap();
    for index in 0..FILES {
        write(folder.path(), &format!("services/{index}.yaml"), inputs::manifest(index, true));
        write(folder.path(), &format!("other/{index}.yaml"), inputs::deployment(index));
    }
    let named = |start: &str, kind: &str, count: usize| {
        Job::new(
            folder.path(),
            &(0..count).fold(start.into(), |line: String, index| format!("{line} {kind}/{index}.yaml")),
        )
    };
    let render = Job::new(folder.path(), "render check services");
    assert!(
        String::from_utf8_lossy(&render.output().stdout).starts_with(&format!("Checked {FILES} Services"))
    );
    let [ours, one, sample] = side_by_side(
        [
            &render,
            &named("kubernetes-validate", "services", 1),
            &named("kubernetes-validate", "services", SAMPLE),
        ],
        3,
    );
    // Its start-up is counted once, not once for each sample.
    let theirs = one.milliseconds
        + (sample.milliseconds - one.milliseconds) * (FILES - 1) as f64 / (SAMPLE - 1) as f64;
    let [skipped, read] =
        side_by_side([&Job::new(folder.path(), "render check other"), &named("cat", "other", FILES)], 7);
    println!("| {FILES} files | Peer | Peer's time | render's | Times as fast |\n|---|---|---|---|---|");
    println!(
        "| one Service each | kubernetes-validate, scaled up from {SAMPLE} files | {theirs:.0} ms | {:.0} ms | {:.0} |",
        ours.milliseconds,
        theirs / ours.milliseconds
    );
    println!(
        "| no Service | `cat` | {:.0} ms | {:.0} ms | {:.1} |",
        read.milliseconds,
        skipped.milliseconds,
        read.milliseconds / skipped.milliseconds
    );
}

fn scaling() {
    let folders = [10_000, 100_000].map(|count| {
        let folder = tempfile::tempdir().unwrap();
        let (spec, manifests) =
            (inputs::spec(count), (0..count).map(|index| inputs::manifest(index, true)).collect::<String>());
        write(folder.path(), "bad.yaml", spec.replace("http: 80", "http: 70000"));
        write(folder.path(), "changed.yaml", spec.replace("http: 80", "http: 81"));
        write(
            folder.path(),
            "environments.yaml",
            format!("{spec}environments: {{prod: {{}}, dev: {{namespace: dev}}}}"),
        );
        let callers = |index| format!("  svc-{index}: {{ports: 80, from: [svc-{}]}}\n", (index + 1) % count);
        let policies = String::from_iter((0..count).map(callers));
        write(folder.path(), "policies.yaml", format!("network: {{default: deny}}\ncomponents:\n{policies}"));
        write(folder.path(), "spec.yaml", spec);
        write(folder.path(), "bad-manifests.yaml", manifests.replace("TCP", "tcp"));
        write(folder.path(), "manifests.yaml", manifests);
        write(folder.path(), "workloads.yaml", (0..count).map(inputs::deployment).collect::<String>());
        folder
    });
    println!("| Work | 10,000 Services | 100,000 | Time grows | Memory grows |\n|---|---|---|---|---|");
    for (title, line, status) in [
        ("render", "render spec.yaml", 0),
        ("`check`, manifests", "render check manifests.yaml", 0),
        ("`check`, an error in every component", "render check bad.yaml -o json", 1),
        ("`check`, errors in every manifest", "render check bad-manifests.yaml -o json", 1),
        ("`check`, against workloads", "render check spec.yaml workloads.yaml -o json", 0),
        ("render, a policy each", "render policies.yaml", 0),
        ("`report`, a policy each", "render report policies.yaml workloads.yaml -o markdown", 0),
        ("`diff`, all changed", "render diff spec.yaml changed.yaml", 0),
        ("`import`", "render import manifests.yaml", 0),
        ("`report`, with workloads", "render report spec.yaml workloads.yaml -o markdown", 0),
        ("`--kustomize`, tree current", "render environments.yaml -k out", 0),
    ] {
        let jobs = folders.each_ref().map(|folder| Job { status, ..Job::new(folder.path(), line) });
        // The first run of `--kustomize` writes the tree, and times the disk.
        jobs.iter().filter(|job| job.line.contains(" -k ")).for_each(|job| _ = job.output());
        let [small, large] = side_by_side(jobs.each_ref(), 3);
        let (time, memory) = (large.milliseconds / small.milliseconds, large.mebibytes / small.mebibytes);
        println!(
            "| {title} | {:.0} ms, {:.0} MiB | {:.0} ms, {:.0} MiB | {time:.1}× | {memory:.1}× |",
            small.milliseconds, small.mebibytes, large.milliseconds, large.mebibytes
        );
    }
}

fn refusals() {
    let folder = tempfile::tempdir().unwrap();
    println!("| Past the limit on | Specs | Slowest refusal | Most memory |\n|---|---|---|---|");
    for group in oversized::all().into_iter().chain([oversized::long_list()]) {
        let (mut milliseconds, mut mebibytes) = (0.0_f64, 0.0_f64);
        for spec in &group.specs {
            write(folder.path(), "spec.yaml", spec);
            let job = Job { status: 1, ..Job::new(folder.path(), "render spec.yaml") };
            assert!(String::from_utf8_lossy(&job.output().stderr).contains(group.says), "{}", group.limit);
            let [cost] = side_by_side([&job], 3);
            (milliseconds, mebibytes) = (milliseconds.max(cost.milliseconds), mebibytes.max(cost.mebibytes));
        }
        println!("| {} | {} | {milliseconds:.0} ms | {mebibytes:.0} MiB |", group.limit, group.specs.len());
    }
    products();
}

fn products() {
    println!("\n| 20,000 of each | Result | Time | Memory |\n|---|---|---|---|");
    for (title, files) in oversized::products(20_000) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in &files {
            write(&folder.path().join("specs"), name, text);
        }
        let job = Job::new(folder.path(), "render specs -k out");
        // This first run writes the tree, if there is one, so that the timed runs do not time the disk.
        let first = job.output();
        let status = first.status.code().unwrap();
        let result = match status {
            0 => "rendered",
            1 if String::from_utf8_lossy(&first.stderr).contains("[limit-exceeded]") => "refused at a limit",
            1 => "errors reported",
            _ => panic!("{title}: exit status {status}"),
        };
        let [cost] = side_by_side([&Job { status, ..job }], 3);
        println!("| {title} | {result} | {:.0} ms | {:.0} MiB |", cost.milliseconds, cost.mebibytes);
    }
}
