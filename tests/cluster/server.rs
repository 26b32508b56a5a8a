//! A throwaway API server on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use serde_json::Value;

use crate::support::{Run, Scratch, items, run, shared, tool};

/// One server at a time: each takes most of a small machine.
static TURN: Mutex<()> = Mutex::new(());

pub struct Server {
    folder: Scratch,
    script: PathBuf,
    kubectl: PathBuf,
    proxy: Option<Child>,
    address: String,
    agent: ureq::Agent,
    _turn: MutexGuard<'static, ()>,
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
    pub warnings: usize,
}

impl Server {
    pub fn start() -> Option<Self> {
        let (script, kubectl, _) =
            (shared("tools/apiserver")?, tool("bin/kubectl")?, tool("bin/kube-apiserver")?);
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(std::time::Duration::from_secs(20)))
            .build()
            .into();
        let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut server = Self {
            folder: Scratch::new(),
            script,
            kubectl,
            proxy: None,
            address: String::new(),
            agent,
            _turn,
        };
        let is_free = |port: u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let port = (17443..20000).step_by(10).find(|&port| (port..port + 3).all(is_free)).unwrap();
        run(server.script("up").arg(port.to_string()), b"").ok();

        let proxy = server
            .proxy
            .insert(server.command(&["proxy", "--port=0"]).stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        server.address = line.split_whitespace().last().unwrap().to_owned();
        Some(server)
    }

    fn script(&self, verb: &str) -> Command {
        let mut command = Command::new("bash");
        command.arg(&self.script).arg(verb).arg(self.folder.path("server")).env("HOME", self.folder.path(""));
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.kubectl);
        command
            .arg("--kubeconfig")
            .arg(self.folder.path("server/kubeconfig"))
            .args(arguments)
            .env("HOME", self.folder.path(""));
        command
    }

    pub fn kubectl(&self, arguments: &[&str], input: &str) -> Run {
        run(&mut self.command(arguments), input.as_bytes())
    }

    /// A request about the Services of `default`.
    pub fn request(&self, method: &str, suffix: &str, content_type: &str, body: &Value) -> Answer {
        let uri = format!("http://{}/api/v1/namespaces/default/services{suffix}", self.address);
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(uri)
            .header("Content-Type", format!("application/{content_type}"));
        let mut response = self
            .agent
            .run(request.body(if body.is_null() { String::new() } else { body.to_string() }).unwrap())
            .unwrap();
        let warnings = response.headers().get_all("Warning").iter().count();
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
            self.request(
                "PATCH",
                &name,
                "merge-patch+json",
                &serde_json::json!({"metadata": {"finalizers": null}}),
            );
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
        services
            .iter_mut()
            .for_each(|service| (service["apiVersion"], service["kind"]) = ("v1".into(), "Service".into()));
        services
    }

    pub fn clear(&self) {
        self.services().iter().for_each(|service| self.delete(service));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(proxy) = &mut self.proxy {
            _ = proxy.kill().and_then(|()| proxy.wait());
        }
        _ = self.script("down").status();
    }
}
