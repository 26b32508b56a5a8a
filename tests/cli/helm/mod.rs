//! Charts, rendered by the real `helm`.

mod cache;
mod fetch;
mod findings;
mod releases;
mod safety;

use serde_json::Value;

use crate::support::*;

const ABOUT: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
const DEFAULTS: &str = "service:\n  type: ClusterIP\n  port: 80\n  name: http\n";
const SERVICE: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  type: {{ .Values.service.type }}
  selector: {app: web}
  ports:
  - name: {{ .Values.service.name }}
    port: {{ .Values.service.port }}
";
/// It gives one Service, named as its release.
const CHART: [(&str, &str); 3] =
    [("web/Chart.yaml", ABOUT), ("web/values.yaml", DEFAULTS), ("web/templates/service.yaml", SERVICE)];

/// A git repository with [`CHART`] in it. Beside it lie a cache of its own, and a `helm` that notes its calls.
struct Lab {
    repository: Scratch,
    outside: Scratch,
}

impl Lab {
    /// `None` without Helm.
    fn with(files: &[(&str, &str)]) -> Option<Self> {
        let (helm, outside) = (tool("bin/helm")?, Scratch::with(&[("calls", "")]));
        let script = format!(
            "#!/bin/sh\necho \"$1\" >>'{}'\nexec '{}' \"$@\"\n",
            outside.path("calls").display(),
            helm.display()
        );
        outside.write("bin/helm", script);
        outside.shell("chmod +x bin/helm").ok();
        Some(Self { repository: Scratch::committed(&[&CHART, files].concat()), outside })
    }

    fn write(&self, path: &str, text: &str) {
        self.repository.write(path, text);
    }

    /// `$OUT` is the folder beside the repository.
    fn shell(&self, script: &str) -> Run {
        let outside = self.outside.path("").display().to_string();
        self.repository.shell(&format!(
            "export OUT='{outside}'; export RENDER_CACHE=$OUT/cache HOME=$OUT PATH=$OUT/bin:$PATH no_proxy=127.0.0.1; {script}"
        ))
    }

    fn findings(&self) -> Vec<String> {
        self.shell("render check . -o json").findings()
    }

    /// `NAMESPACE/NAME TYPE PORT…` of each Service, sorted.
    fn services(&self) -> Vec<String> {
        let run = self.shell("render report . -o json");
        let row = |row: &Value| {
            let ports = items(&row["ports"]).iter().map(|port| format!(" {}", port["port"]));
            let [name, kind] = ["service", "type"].map(|key| row[key].as_str().unwrap());
            format!("{}{name} {kind}{}", if name.contains('/') { "" } else { "/" }, String::from_iter(ports))
        };
        let mut all = Vec::from_iter(run.lines().iter().map(row));
        all.sort();
        all
    }

    /// How often `helm template` has run since this was last asked.
    fn renders(&self) -> usize {
        let count = self.outside.read("calls").lines().filter(|line| *line == "template").count();
        self.outside.write("calls", "");
        count
    }
}

/// With `spec` on its fifth line and below.
fn helm_release(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: shop}}\nspec:\n{spec}\n"
    )
}

const LOCAL: &str = "  chart: {spec: {chart: ./web, sourceRef: {kind: GitRepository, name: flux-system}}}";

/// With `source` from its eighth line on.
fn application(name: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\nspec:\n  project: default\n  \
         destination: {{name: in-cluster, namespace: shop}}\n  syncPolicy: {{automated: {{}}, syncOptions: [CreateNamespace=true]}}\n{source}\n"
    )
}

const HERE: &str = "  source:\n    repoURL: https://git.example.com/team/deploy.git\n    path: web";

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn without_helm_the_summary_says_what_was_not_seen() {
    let scratch = Scratch::with(
        &[&CHART[..], &[("loose.yaml", "{apiVersion: v1, kind: Service, metadata: {name: a}}")]].concat(),
    );
    let run = scratch.shell(&format!("PATH=/nowhere '{}' check .", RENDER.display()));
    assert_has(&run.stdout, "Checked 1 Service in 1 file (1 chart build): 1 error");
    assert_has(
        &run.stdout,
        "1 build is incomplete; --verbose says why. Charts are not seen, since no `helm` is on PATH.",
    );
}

#[test]
fn the_flag_and_the_config_each_keep_helm_from_running() {
    let Some(lab) = Lab::with(&[("app.yaml", &application("shop", HERE))]) else { return };
    assert_has(
        &lab.shell("render check . --no-helm -v").stderr,
        "is not followed: Helm is turned off (app.yaml:10)",
    );
    lab.write(".render-config.yaml", "helm: false");
    assert_has(&lab.shell("render check .").ok(), "Checked 0 Services");
    assert_eq!(lab.outside.read("calls"), "");
}
