//! `render fetch`, against servers that each test starts on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::*;

pub struct Server {
    pub url: String,
    connections: Arc<AtomicUsize>,
}

impl Server {
    fn start(scheme: &str, answer: impl Fn(TcpStream) + Send + Sync + 'static) -> Self {
        let (listener, connections) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
        let (url, counted, answer) =
            (format!("{scheme}://{}", listener.local_addr().unwrap()), connections.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                counted.fetch_add(1, Ordering::Relaxed);
                let answer = answer.clone();
                std::thread::spawn(move || answer(stream));
            }
        });
        Self { url, connections }
    }

    /// A file whose name starts with `cut` breaks off in the middle.
    pub fn of_files(folder: PathBuf) -> Self {
        Self::start("http", move |mut stream| {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).concat();
            let path = request.split(' ').nth(1).unwrap_or("/");
            let (status, body) =
                std::fs::read(folder.join(&path[1..])).map_or((404, Vec::new()), |body| (200, body));
            let kind = if path.contains("/manifests/") {
                "application/vnd.oci.image.manifest.v1+json"
            } else {
                "text/plain"
            };
            let digest = std::fs::read_to_string(folder.join(format!("{}.digest", &path[1..])));
            let digest =
                digest.map_or(String::new(), |digest| format!("Docker-Content-Digest: {digest}\r\n"));
            let head = format!(
                "HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\n{digest}Content-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let sent = if request.starts_with("HEAD") {
                0
            } else if path.contains("/cut") {
                body.len() / 2
            } else {
                body.len()
            };
            _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
        })
    }

    fn of_git(folder: PathBuf) -> Self {
        Self::start("git", move |stream| {
            let [input, output] = [stream.try_clone().unwrap(), stream].map(OwnedFd::from);
            let mut daemon = Command::new("git");
            daemon
                .args(["daemon", "--inetd", "--export-all"])
                .arg(format!("--base-path={}", folder.display()));
            daemon.stdin(input).stdout(output).stderr(Stdio::null()).status().unwrap();
        })
    }

    /// Since this was last asked.
    pub fn connections(&self) -> usize {
        self.connections.swap(0, Ordering::Relaxed)
    }
}

impl Lab {
    /// Moves the chart out of the repository, and serves it as 1.0.0 and as `cut`.
    fn publish(&self) -> Server {
        self.shell("helm package web -d $OUT/served; sed -i s/web/cut/ web/Chart.yaml; helm package web -d $OUT/served; helm repo index $OUT/served; mv web $OUT/").ok();
        Server::of_files(self.outside.path("served"))
    }

    /// A git repository `team/base` with the tag `v1`.
    fn publish_git(&self, files: &[(&str, &str)]) -> Server {
        files.iter().for_each(|(path, text)| self.outside.write(&format!("git/team/base/{path}"), text));
        self.outside.shell("cd git/team/base; git init -q; git add -A; git -c user.name=T -c user.email=t@example.com commit -qm one; git tag v1").ok();
        Server::of_git(self.outside.path("git"))
    }
}

fn remote_application(name: &str, url: &str, chart: &str, values: &str) -> String {
    application(
        name,
        &format!(
            "  source:\n    repoURL: {url}\n    chart: {chart}\n    targetRevision: 1.x\n    helm:\n      valuesObject: {values}"
        ),
    )
}

const PLAIN: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: NAME}\nspec: {selector: {app: a}, ports: [{port: 80}]}\n";

#[test]
fn only_fetch_connects_and_then_charts_dependencies_and_bases_are_seen() {
    let Some(lab) = Lab::with(&[]) else { return };
    let charts = lab.publish();
    let url = &charts.url;
    lab.outside.write("served/plain.yaml", PLAIN.replace("NAME", "file"));
    let base = format!(
        "resources: [service.yaml]\nhelmCharts: [{{name: web, repo: '{url}', releaseName: inflated}}]"
    );
    let git = lab.publish_git(&[
        ("sub/kustomization.yaml", &base),
        ("sub/service.yaml", &PLAIN.replace("NAME", "base")),
    ]);
    let source = format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {{name: all, namespace: shop}}\nspec: {{url: '{url}'}}\n---\n"
    );
    let chart = "  chart: {spec: {chart: web, version: 1.0.0, sourceRef: {kind: HelmRepository, name: all}}}";
    lab.write("flux.yaml", &(source + &helm_release("flux", chart)));
    lab.write("argo.yaml", &remote_application("argo", url, "web", "{}"));
    lab.write("outer/Chart.yaml", &format!("apiVersion: v2\nname: outer\nversion: 1.0.0\ndependencies: [{{name: web, version: 1.0.0, repository: '{url}'}}]"));
    lab.write(
        "top/kustomization.yaml",
        &format!("resources: ['{}/team/base//sub?ref=v1', '{url}/plain.yaml']", git.url),
    );
    lab.repository.commit();
    let others = "exec 2>&1; render check .; render check --hook argo.yaml; render check --fix .; render report .; render diff --from HEAD .; render import top || :; render trace http://a.example . || :";

    assert_has(&lab.shell(others).ok(), "`render fetch` would show more");
    assert_eq!((charts.connections(), git.connections(), lab.services().len()), (0, 0, 0));
    let fetched = lab.shell("render fetch").ok();
    assert_has(&fetched, &format!("fetched {url}/web 1.x (1.0.0)\n"));
    assert!(charts.connections() > 0 && git.connections() > 0 && fetched.lines().count() == 5, "{fetched}");

    let shown = lab.shell(&format!("{others}; render fetch")).ok();
    assert!(!shown.contains("would show more") && shown.contains("5 there already, 0 failed"), "{shown}");
    let expected = ["/base", "/file", "/inflated", "/outer", "shop/argo", "shop/flux"]
        .map(|name| format!("{name} ClusterIP 80"));
    assert_eq!((charts.connections(), git.connections(), lab.services()), (0, 0, expected.into()));
    assert_eq!(lab.shell("git status --short").ok(), "");
}

#[test]
fn what_fails_is_named_and_leaves_no_entry_and_the_rest_is_fetched() {
    let Some(lab) = Lab::with(&[]) else { return };
    let (charts, git) = (lab.publish(), lab.publish_git(&[("a", "")]));
    let names =
        [("good", "web"), ("cut", "cut"), ("absent", "absent"), ("flag", "--help"), ("up", "../../up")];
    lab.write(
        "apps.yaml",
        &names.map(|(name, chart)| remote_application(name, &charts.url, chart, "{}")).join("---\n"),
    );
    let bases =
        ["?ref=v2", "?ref=--upload-pack=x"].map(|query| format!("'{}/team/base{query}'", git.url)).join(", ");
    lab.write(
        "top/kustomization.yaml",
        &format!("resources: [{bases}, 'file://{}']", lab.outside.path("git/team/base.git").display()),
    );
    let run = lab.shell("render fetch");
    assert_eq!((run.code, run.stderr.matches("error: cannot fetch").count()), (1, 7), "{}", run.stderr);
    assert_has(&run.stderr, "transport 'file' not allowed");
    assert_eq!(lab.shell("cd $OUT/cache; ls fetched | wc -l; ls unfinished | wc -l").ok(), "1\n0\n");
    assert_eq!(lab.services(), ["shop/good ClusterIP 80"]);
}

#[test]
fn an_interrupted_run_leaves_no_entry() {
    let Some(lab) = Lab::with(&[]) else { return };
    let charts = lab.publish();
    lab.write("app.yaml", &remote_application("shop", &charts.url, "web", "{}"));
    let helm = lab.outside.read("bin/helm");
    // It ends the `render` that has called it, once the chart is unpacked.
    lab.outside.write("bin/helm", helm.replace("exec ", "") + "[ \"$1\" != pull ] || kill -9 $PPID\n");
    assert_has(&lab.shell("render fetch || echo $?; ls $OUT/cache/unfinished/.tmp*/pulled").ok(), "137\nweb");
    lab.outside.write("bin/helm", helm);
    assert_has(&lab.shell("render check .").ok(), "`render fetch` would show more");
    assert_has(&lab.shell("render fetch; render check .").ok(), "Checked 1 Service");
}

#[test]
fn a_range_stays_pinned_until_an_update_and_a_damaged_chart_is_fetched_again() {
    let Some(lab) = Lab::with(&[]) else { return };
    let charts = lab.publish();
    lab.write("app.yaml", &remote_application("shop", &charts.url, "web", "{}"));
    lab.shell("render fetch; cd $OUT; sed -i 's/cut/web/; s/1.0.0/1.1.0/' web/Chart.yaml; sed -i s/80/81/ web/values.yaml; helm package web -d served; helm repo index served").ok();
    assert_eq!(
        (lab.shell("render fetch").ok(), lab.services()),
        (String::new(), vec!["shop/shop ClusterIP 80".into()])
    );
    assert_has(&lab.shell("render fetch --update").ok(), "(1.1.0)");
    assert_has(
        &lab.shell("sed -i s/81/82/ $OUT/cache/fetched/*/files/values.yaml; render check .").ok(),
        "`render fetch` would show more",
    );
    lab.shell("render fetch").ok();
    assert_eq!(lab.services(), ["shop/shop ClusterIP 81"]);

    lab.repository.commit();
    let half =
        lab.shell("sed -i s/1.x/1.0.0/ app.yaml; rm -r $OUT/cache; render fetch; render diff --from HEAD .");
    assert_has(&half.stderr, "run `render fetch` with the same `--from`");
    let back = lab.shell("exec 2>&1; render fetch --from HEAD; render diff --from HEAD .").ok();
    assert!(back.contains("81") && !back.contains("not judged") && !back.contains("not fetched"), "{back}");
}

#[test]
fn a_remote_chart_has_findings_at_the_values_and_no_advice_of_its_own() {
    let advised = "apiVersion: v1\nkind: Service\nmetadata: {name: own}\nspec: {selector: {app: a}, ports: [{port: 80}], externalIPs: [192.0.2.1]}\n";
    let Some(lab) = Lab::with(&[
        ("web/templates/own.yaml", advised),
        (".render-config.yaml", "cluster: {version: '1.36'}"),
    ]) else {
        return;
    };
    assert_eq!(lab.shell("render check . -o json").lines()[0]["group"], "advice");
    let charts = lab.publish();
    lab.write(
        "app.yaml",
        &remote_application(
            "db",
            &charts.url,
            "web",
            "\n        service:\n          type: LoadBalancer\n          port: 5432",
        ),
    );
    lab.shell("render fetch").ok();
    assert_eq!((lab.findings(), lab.services().len()), (vec!["public-datastore app.yaml:16".into()], 2));
}

#[test]
fn a_chart_comes_from_an_oci_registry_or_from_git() {
    let Some(lab) = Lab::with(&[]) else { return };
    let (registry, git) = (lab.publish(), lab.publish_git(&CHART));
    let blob = |file: &str, kind: &str| {
        let script = format!(
            "cd served; mkdir -p v2/team/web/blobs; sum=sha256:$(sha256sum {file} | cut -c-64); cp {file} v2/team/web/blobs/$sum; echo $sum; wc -c <{file}"
        );
        let said = lab.outside.shell(&script).ok();
        let (digest, size) = said.split_once('\n').unwrap();
        json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest, "size": size.trim().parse::<u64>().unwrap()})
    };
    lab.outside.write("served/config", r#"{"apiVersion": "v2", "name": "web", "version": "1.0.0"}"#);
    let layers = [blob("web-1.0.0.tgz", "chart.content.v1.tar+gzip")];
    lab.outside.write(
        "served/manifest",
        json!({"schemaVersion": 2, "config": blob("config", "config.v1+json"), "layers": layers}).to_string(),
    );
    let digest = blob("manifest", "")["digest"].as_str().unwrap().to_owned();
    for name in ["1.0.0", &digest] {
        lab.outside
            .write(&format!("served/v2/team/web/manifests/{name}"), lab.outside.read("served/manifest"));
        lab.outside.write(&format!("served/v2/team/web/manifests/{name}.digest"), &digest);
    }
    let source = |kind: &str, url: String, tag: &str| {
        format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: web, namespace: shop}}\nspec: {{url: '{url}', ref: {{tag: {tag}}}}}\n"
        )
    };
    let objects = [
        source("OCIRepository", registry.url.replace("http", "oci") + "/team/web", "1.0.0"),
        source("GitRepository", format!("{}/team/base", git.url), "v1"),
        helm_release("oci", "  chartRef: {kind: OCIRepository, name: web}"),
        helm_release("git", &LOCAL.replace("flux-system", "web")),
    ];
    lab.write("flux.yaml", &objects.join("---\n"));
    lab.shell("render fetch").ok();
    assert_eq!(lab.services(), ["shop/git ClusterIP 80", "shop/oci ClusterIP 80"]);
}

#[test]
fn a_finding_in_a_remote_base_is_shown_at_the_entry_that_names_it() {
    let Some(lab) = Lab::with(&[]) else { return };
    let files = Server::of_files(lab.outside.path("served"));
    let open = |name| {
        PLAIN
            .replace("NAME", name)
            .replace("ports: [{port: 80}]", "type: LoadBalancer, ports: [{port: 5432}]")
    };
    lab.outside.write("served/far.yaml", open("far"));
    let git = lab.publish_git(&[
        ("db/kustomization.yaml", "resources: [db.yaml]"),
        ("db/db.yaml", &open("db")),
        ("outer/kustomization.yaml", &format!("resources: ['{}/far.yaml']", files.url)),
    ]);
    let entry = |path: &str| format!("- {}/team/base//{path}?ref=v1", git.url);
    lab.write("dev/kustomization.yaml", &format!("resources:\n{}\n", entry("db")));
    lab.write("prod/kustomization.yaml", &format!("resources:\n{}\n{}\n", entry("outer"), entry("db")));
    lab.shell("render fetch").ok();
    let at = |place: &str| format!("public-datastore {place}");
    assert_eq!(
        lab.findings(),
        ["dev/kustomization.yaml:2", "prod/kustomization.yaml:2", "prod/kustomization.yaml:3"].map(at)
    );
    assert_has(lab.shell("render check dev -o json").lines()[0]["rendered"].as_str().unwrap(), "port: 5432");

    lab.write(
        "dev/kustomization.yaml",
        &format!("resources:\n{} # render: ignore public-datastore\n", entry("db")),
    );
    assert_eq!(lab.findings(), ["prod/kustomization.yaml:2", "prod/kustomization.yaml:3"].map(at));
}

#[test]
fn what_a_remote_dependency_does_by_itself_is_shown_at_its_entry() {
    let Some(lab) =
        Lab::with(&[("web/templates/service.yaml", &SERVICE.replace("{{ .Values.service.port }}", "70000"))])
    else {
        return;
    };
    let url = lab.publish().url;
    lab.write(
        "outer/Chart.yaml",
        &format!("{ABOUT}dependencies:\n- {{name: web, alias: front, version: 1.0.0, repository: '{url}'}}"),
    );
    lab.write("app.yaml", &application("shop", &HERE.replace("web", "outer")));
    lab.shell("render fetch").ok();
    assert_eq!(lab.findings(), ["port-out-of-range outer/Chart.yaml:5"]);
}
