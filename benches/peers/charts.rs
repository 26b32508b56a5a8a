//! `render check` on 80 releases: with an empty cache, with a full one, and after one change.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::inputs::write;
use crate::measure::Job;

const RELEASES: usize = 80;
const CHARTS: usize = 40;
const TURNS: usize = 3;

/// Each chart is what `helm create` writes. Two Applications deploy it, each with a file of values.
fn write_repository(folder: &Path) {
    for chart in 0..CHARTS {
        write(folder, "charts/.keep", String::new());
        assert!(Job::new(folder, &format!("helm create charts/app-{chart}")).output().status.success());
    }
    for release in 0..RELEASES {
        let source = format!(
            "{{repoURL: 'https://git.example.com/deploy', path: charts/app-{}, helm: {{valueFiles: [/values/{release}.yaml]}}}}",
            release % CHARTS
        );
        let app = format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: web-{release}}}\n\
             spec:\n  destination: {{name: in-cluster, namespace: team-{release}}}\n  source: {source}\n"
        );
        write(folder, &format!("apps/{release}.yaml"), app);
        write(folder, &format!("values/{release}.yaml"), values(release, 8000));
    }
}

fn values(release: usize, port: usize) -> String {
    let host = format!("{{host: web-{release}.example.com, paths: [{{path: /, pathType: Prefix}}]}}");
    format!("service: {{port: {port}}}\ningress: {{enabled: true, className: nginx, hosts: [{host}]}}\n")
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_repository(folder);
    let (render, helm) = (Job::new(folder, "render").program, Job::new(folder, "helm").program);
    let turn = |turn: usize| {
        let cache = tempfile::tempdir().unwrap();
        let check = || {
            let mut command = Command::new(&render);
            command
                .args(["check", "."])
                .env("PATH", helm.parent().unwrap())
                .env("RENDER_CACHE", cache.path());
            let said = String::from_utf8(command.current_dir(folder).output().unwrap().stdout).unwrap();
            assert!(said.starts_with(&format!("Checked {RELEASES} Services")), "{said}");
        };
        let template = |release: usize| {
            let line = format!(
                "helm template web-{release} charts/app-{} -f values/{release}.yaml",
                release % CHARTS
            );
            assert!(Job::new(folder, &line).output().status.success());
        };
        let entries = || std::fs::read_dir(cache.path().join("rendered")).unwrap().count();
        let in_turn = milliseconds(|| (0..RELEASES).for_each(template));
        let (first, second, before) = (milliseconds(check), milliseconds(check), entries());
        write(folder, "values/7.yaml", values(7, 9000 + turn));
        let changed = milliseconds(check);
        assert_eq!(entries(), before + 1, "one file of values renders one release");
        [in_turn, first, second, changed]
    };
    let turns: [[f64; 4]; TURNS] = std::array::from_fn(turn);
    let medians: [f64; 4] = std::array::from_fn(|work| {
        let mut times = turns.map(|turn| turn[work]);
        times.sort_by(f64::total_cmp);
        times[TURNS / 2]
    });
    println!("| {RELEASES} releases of {CHARTS} charts | Takes | Times as fast |\n|---|---|---|");
    let titles = [
        "`helm template` on each in turn",
        "`check .`, with an empty cache",
        "`check .` again",
        "`check .` after one file of values changes",
    ];
    for (title, time) in titles.into_iter().zip(medians) {
        println!("| {title} | {time:.0} ms | {:.1} |", medians[0] / time);
    }
}
