//! A throwaway API server on loopback, started by `.ci/with-apiserver`.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::support::{Run, Scratch, items, list, project, run, shared, tool};

/// The version whose rules `render` applies unless it is given another.
const DEFAULT_VERSION: &str = "1.34";

/// Prints the kubeconfig's path and then the address of a plain HTTP proxy. It ends when its stdin closes, so the
/// server is removed even if the tests are killed.
const SERVE: &str = r#"echo "$KUBECONFIG"; kubectl proxy --port=0 & exec >&-; read -r; kill $!"#;

/// One server at a time: each takes most of a small machine.
static TURN: Mutex<()> = Mutex::new(());

pub struct Server {
    script: Child,
    kubectl: PathBuf,
    kubeconfig: String,
    /// For kubectl's cache.
    home: Scratch,
    address: String,
    agent: ureq::Agent,
    _turn: MutexGuard<'static, ()>,
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Server {
    pub fn start() -> Option<Self> {
        Self::start_version(DEFAULT_VERSION)
    }

    /// With the CRDs of the Gateway API, ServiceMonitor and Certificate.
    pub fn start_with_crds() -> Option<Self> {
        Self::start_version_with_crds(DEFAULT_VERSION, &shared("crds")?)
    }

    /// With every kind that a spec can give.
    pub fn start_for_specs() -> Option<Self> {
        let server = Self::start_with_crds()?;
        server.add_unchecked_kinds(&[
            "gateway.envoyproxy.io/v1alpha1 SecurityPolicy securitypolicies",
            "gateway.networking.k8s.io/v1alpha2 TCPRoute tcproutes",
            "gateway.networking.k8s.io/v1alpha2 UDPRoute udproutes",
            "traefik.io/v1alpha1 Middleware middlewares",
            "traefik.io/v1alpha1 ServersTransport serverstransports",
        ]);
        Some(server)
    }

    pub fn start_version_with_crds(version: &str, folder: &std::path::Path) -> Option<Self> {
        let server = Self::start_version(version)?;
        let script =
            format!("for crd in '{}'/*.yaml*; do echo ---; gzip -cdf \"$crd\"; done", folder.display());
        server.kubectl(&["create", "-f", "-"], &server.home.shell(&script).ok()).ok();
        server.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"], "").ok();
        Some(server)
    }

    /// Adds kinds whose own CRDs are not at hand, each as `GROUP/VERSION Kind plural`. The server takes any fields in them.
    pub fn add_unchecked_kinds(&self, kinds: &[&str]) {
        let crd = |row: &&str| {
            let [group, version, kind, plural] = Vec::from_iter(row.split(['/', ' ']))[..] else {
                panic!("{row}")
            };
            let schema =
                json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            json!({
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
                "spec": {
                    "group": group,
                    "scope": "Namespaced",
                    "names": {"kind": kind, "plural": plural},
                    "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
                },
            })
        };
        self.kubectl(&["create", "-f", "-"], &list(kinds.iter().map(crd))).ok();
        self.kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"], "").ok();
    }

    pub fn wait_for_turn() -> MutexGuard<'static, ()> {
        TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn kubeconfig(&self) -> &str {
        &self.kubeconfig
    }

    pub fn start_version(version: &str) -> Option<Self> {
        let kubectl = tool("bin/kubectl")?;
        tool(&format!("kubernetes-{version}/bin/kube-apiserver"))?;
        let _turn = Self::wait_for_turn();
        let mut script = Command::new(project(".ci/with-apiserver"))
            .args([version, "bash", "-c", SERVE])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(script.stdout.as_mut().unwrap()).lines();
        let mut next_line = || lines.next().expect("the API server did not start").unwrap();
        let kubeconfig = next_line();
        let address = next_line().split_whitespace().last().unwrap().to_owned();
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(std::time::Duration::from_secs(20)))
            .build()
            .into();
        Some(Self { script, kubectl, kubeconfig, home: Scratch::new(), address, agent, _turn })
    }

    pub fn kubectl(&self, arguments: &[&str], input: &str) -> Run {
        let mut command = Command::new(&self.kubectl);
        command.args(["--kubeconfig", &self.kubeconfig]).args(arguments).env("HOME", self.home.path(""));
        run(&mut command, input.as_bytes())
    }

    /// A request about the Services of `default`.
    pub fn request(&self, method: &str, suffix: &str, content_type: &str, body: &Value) -> Answer {
        self.request_at(method, &format!("/api/v1/namespaces/default/services{suffix}"), content_type, body)
    }

    pub fn request_at(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Answer {
        let uri = format!("http://{}{path}", self.address);
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(uri)
            .header("Content-Type", format!("application/{content_type}"));
        let mut response = self
            .agent
            .run(request.body(if body.is_null() { String::new() } else { body.to_string() }).unwrap())
            .unwrap();
        let warnings = response.headers().get_all("Warning").iter().map(warning_text).collect();
        Answer {
            status: response.status().as_u16(),
            warnings,
            body: serde_json::from_reader(response.body_mut().as_reader()).unwrap(),
        }
    }

    pub fn create(&self, service: &Value) -> Answer {
        self.request("POST", "?fieldValidation=Strict", "json", service)
    }

    pub fn delete(&self, service: &Value) {
        let name = format!("/{}", service["metadata"]["name"].as_str().unwrap());
        if service["metadata"]["finalizers"].is_array() {
            self.request("PATCH", &name, "merge-patch+json", &json!({"metadata": {"finalizers": null}}));
        }
        assert_eq!(self.request("DELETE", &name, "json", &Value::Null).status, 200);
    }

    /// All Services of `default` but the server's own, with their kind.
    pub fn services(&self) -> Vec<Value> {
        let listed = self.request("GET", "", "json", &Value::Null).body;
        let mut services: Vec<Value> = items(&listed["items"])
            .iter()
            .filter(|service| service["metadata"]["name"] != "kubernetes")
            .cloned()
            .collect();
        for service in &mut services {
            service["apiVersion"] = json!("v1");
            service["kind"] = json!("Service");
        }
        services
    }

    pub fn clear(&self) {
        self.services().iter().for_each(|service| self.delete(service));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.script.stdin.take());
        _ = self.script.wait();
    }
}

/// The text of a header such as `299 - "spec.externalName is ignored"`.
fn warning_text(header: &ureq::http::HeaderValue) -> String {
    let header = String::from_utf8_lossy(header.as_bytes());
    serde_json::from_str(header.trim_start_matches("299 - ")).unwrap()
}
