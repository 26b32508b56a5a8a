//! Real requests through Traefik to the backends of one spec, as Ingresses and as HTTPRoutes.
//!
//! An EndpointSlice cannot hold a loopback address. So each test starts itself again in a network namespace of its
//! own, where the backends get a documentation address and nothing leads outside.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::server::Server;
use crate::support::{Scratch, pipe, project, run, shared, tool};

const INSIDE: &str = "RENDER_TEST_IN_OWN_NETWORK";
pub const BACKEND_ADDRESS: &str = "192.0.2.10";
const TRAEFIK_ADDRESS: &str = "127.0.0.1:8000";

/// Traefik's CRD provider waits for all of these.
const TRAEFIK_KINDS: [&str; 10] = [
    "traefik.io/v1alpha1 IngressRoute ingressroutes",
    "traefik.io/v1alpha1 IngressRouteTCP ingressroutetcps",
    "traefik.io/v1alpha1 IngressRouteUDP ingressrouteudps",
    "traefik.io/v1alpha1 Middleware middlewares",
    "traefik.io/v1alpha1 MiddlewareTCP middlewaretcps",
    "traefik.io/v1alpha1 ServersTransport serverstransports",
    "traefik.io/v1alpha1 ServersTransportTCP serverstransporttcps",
    "traefik.io/v1alpha1 TLSOption tlsoptions",
    "traefik.io/v1alpha1 TLSStore tlsstores",
    "traefik.io/v1alpha1 TraefikService traefikservices",
];
pub const CRD_PROVIDER: &str = "--providers.kubernetesCRD=true";

/// Each backend answers with its name, and has the path that it got in the header `Path`.
pub const BACKENDS: [(&str, u16); 5] =
    [("site", 9001), ("api", 9002), ("docs", 9003), ("admin", 9004), ("metrics", 9005)];

const SPEC: &str = r#"
namespace: shop
defaults: {endpoints: 192.0.2.10}
components:
  site:
    ports: 80:9001
    route: {host: [www.example.com, example.com]}
  api:
    ports: {web: 80:9002, metrics: 9005}
    scrape: metrics
    route:
      - {host: api.example.com, path: /v1}
      - www.example.com/api/
      - {host: api.example.com, path: /health, exact: true}
  docs:
    ports: {http: 80:9003, admin: 81:9004}
    route:
      - "*.docs.example.com/guide"
      - {host: admin.example.com, path: /panel, port: admin}
environments:
  ingress:
    gateways: {edge: {ingress: traefik}}
  gateway:
    gateways: {edge: {gateway: default/edge, listener: web}}
"#;

/// Every host is asked for every path.
const HOSTS: [&str; 6] = [
    "www.example.com",
    "example.com",
    "api.example.com",
    "en.docs.example.com",
    "admin.example.com",
    "other.example",
];
const PATHS: [&str; 11] = [
    "/",
    "/api",
    "/api/cart",
    "/apiary",
    "/v1",
    "/v1/cart",
    "/health",
    "/health/x",
    "/guide",
    "/panel",
    "/metrics",
];

fn expected_backend(host: &str, path: &str) -> Option<&'static str> {
    match (host, path) {
        ("www.example.com", "/api" | "/api/cart") | ("api.example.com", "/v1" | "/v1/cart" | "/health") => {
            Some("api")
        }
        ("www.example.com" | "example.com", _) => Some("site"),
        ("en.docs.example.com", "/guide") => Some("docs"),
        ("admin.example.com", "/panel") => Some("admin"),
        _ => None,
    }
}

/// What the cluster's owner provides. A listener's port must be that of an entry point.
pub const PLATFORM: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: traefik}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: traefik
  listeners: [{name: web, protocol: HTTP, port: 8000, allowedRoutes: {namespaces: {from: All}}}]
";

#[test]
fn each_host_and_path_reaches_its_own_backend_through_ingress_and_gateway_api() {
    let Some((traefik, server)) = start() else { return };
    for environment in ["ingress", "gateway"] {
        let stream = pipe(&["-", "-e", environment], SPEC).ok();
        server.kubectl(&["apply", "-f", "-"], &stream).ok();
        traefik.await_answers(environment, expected_backend);
        // So that the second round cannot pass on what the first has left.
        server.kubectl(&["delete", "--wait=false", "-f", "-"], &stream).ok();
        traefik.await_answers("no routes", |_, _| None);
    }
}

/// `admin` is behind `VIA`. Traefik serves `edge`, and nothing serves `office`.
const MOVING: &str = "
namespace: shop
defaults: {endpoints: 192.0.2.10, labels: {app.kubernetes.io/part-of: shop}}
gateways: {edge: EDGE, office: {ingress: internal, reach: private}}
components:
  admin: {ports: 80:9004, route: {host: admin.example.com, via: VIA}}
environments: {prod: {}}
";

/// The commands that the README and the recipes give for applying a spec.
fn apply_recipes() -> Vec<String> {
    let read = |page| std::fs::read_to_string(project(page)).unwrap();
    let pages = [read("README.md").replace("\\|", "|"), read("docs/gitops.md")].concat();
    let commands =
        pages.split('`').filter(|code| code.contains("render spec.yaml") && code.contains("kubectl apply"));
    commands.map(|code| code.trim_start_matches("sh\n").trim().to_owned()).collect()
}

#[test]
fn each_apply_recipe_closes_a_route_that_moves_to_a_private_gateway() {
    let Some((traefik, server)) = start() else { return };
    let is_open = |host: &str, _: &str| (host == "admin.example.com").then_some("admin");
    let scratch = Scratch::new();
    let apply = |command: &str, spec: &str| {
        scratch.write("spec.yaml", spec);
        scratch.shell(&format!("export KUBECONFIG='{}' HOME=\"$PWD\"\n{command}", server.kubeconfig()))
    };
    let clear = || {
        let kinds = "services,ingresses,httproutes,endpointslices,secrets";
        server.kubectl(&["delete", "-n", "shop", kinds, "--all"], "").ok();
    };
    let mut recipes = apply_recipes();
    assert_eq!(recipes.len(), 3, "{recipes:?}");
    recipes.push(format!("{} --server-side", recipes[1]));
    for edge in ["{ingress: traefik}", "{gateway: default/edge}"] {
        let [public, private] =
            ["edge", "office"].map(|via| MOVING.replace("EDGE", edge).replace("VIA", via));
        for recipe in &recipes {
            apply(recipe, &public).ok();
            // Neither a spec that is refused nor an apply without pruning closes it.
            assert_ne!(apply(recipe, "components: {admin: {ports: 0}}").code, 0);
            apply("render spec.yaml -e prod | kubectl apply -f -", &private).ok();
            traefik.await_answers(recipe, is_open);
            apply(recipe, &private).ok();
            traefik.await_answers(recipe, |_, _| None);
            server.kubectl(&["get", "-n", "shop", "ingress/admin-office", "service/admin"], "").ok();
            clear();
        }
    }
}

fn start() -> Option<(Traefik, Server)> {
    // Without this, Traefik departs from the Ingress specification and takes `/api` as a prefix of `/apiary`.
    start_with(&["--providers.kubernetesIngress.strictPrefixMatching=true"])
}

/// The backends, an API server, and Traefik with these flags. `None` if the test has run in a network of its own, or is skipped.
pub fn start_with(flags: &[&str]) -> Option<(Traefik, Server)> {
    tool("bin/traefik").and(shared("crds"))?;
    if std::env::var_os(INSIDE).is_none() {
        run_again_in_own_network();
        return None;
    }
    for (name, port) in BACKENDS {
        let listener = TcpListener::bind((BACKEND_ADDRESS, port)).unwrap();
        std::thread::spawn(move || serve(&listener, name));
    }
    let server = Server::start_with_crds().unwrap();
    server.kubectl(&["apply", "-f", "-"], &format!("---{PLATFORM}")).ok();
    if flags.contains(&CRD_PROVIDER) {
        server.add_unchecked_kinds(&TRAEFIK_KINDS);
    }
    Some((Traefik::start(&server, flags), server))
}

fn run_again_in_own_network() {
    let _turn = Server::wait_for_turn();
    let name = std::thread::current().name().unwrap().to_owned();
    let set_up = format!(r#"ip link set lo up && ip address add {BACKEND_ADDRESS}/32 dev lo && exec "$@""#);
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "bash", "-c", &set_up, "bash"]);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", &name, "--nocapture"]).env(INSIDE, "1");
    let inner = run(&mut command, b"");
    eprint!("{}", inner.stderr);
    assert!(inner.code == 0 && inner.stdout.contains("1 passed"), "{}", inner.stdout);
}

pub fn serve(listener: &TcpListener, name: &str) {
    for mut stream in listener.incoming().flatten() {
        let head = BufReader::new(&stream).lines().map_while(Result::ok);
        let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
        let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        let length = name.len();
        _ = write!(
            stream,
            "HTTP/1.1 200 OK\r\nConnection: close\r\nPath: {path}\r\nContent-Length: {length}\r\n\r\n{name}"
        );
    }
}

pub struct Traefik {
    process: Child,
    agent: ureq::Agent,
    scratch: Scratch,
}

impl Traefik {
    fn start(server: &Server, flags: &[&str]) -> Self {
        let scratch = Scratch::new();
        let process = Command::new(tool("bin/traefik").unwrap())
            // Given KUBERNETES_SERVICE_HOST, it would ignore KUBECONFIG.
            .env_clear()
            .env("KUBECONFIG", server.kubeconfig())
            .arg(format!("--entryPoints.web.address={TRAEFIK_ADDRESS}"))
            .args(["--global.checkNewVersion=false", "--global.sendAnonymousUsage=false"])
            .args(["--providers.kubernetesIngress=true", "--providers.kubernetesGateway=true"])
            .args(flags)
            .arg("--providers.providersThrottleDuration=100ms")
            .stdin(Stdio::null())
            .stdout(std::fs::File::create(scratch.path("log")).unwrap())
            .spawn()
            .unwrap();
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        Self { process, agent: config.timeout_global(Some(Duration::from_secs(5))).build().into(), scratch }
    }

    pub fn log(&self) -> String {
        self.scratch.read("log")
    }

    /// The backend that answers, or `None` if no route takes the request.
    pub fn ask(&self, host: &str, path: &str) -> Result<Option<String>, String> {
        self.send("GET", path, &[("Host", host)])
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Result<Option<String>, String> {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("http://{TRAEFIK_ADDRESS}{path}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = self.agent.run(request.body(()).unwrap()).map_err(|error| error.to_string())?;
        match response.status().as_u16() {
            200 => Ok(Some(response.body_mut().read_to_string().unwrap())),
            404 => Ok(None),
            status => Err(format!("status {status}")),
        }
    }

    /// Traefik takes a moment to see a change.
    fn await_answers(&self, stage: &str, expected: fn(&str, &str) -> Option<&'static str>) {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let requests = HOSTS.into_iter().flat_map(|host| PATHS.map(|path| (host, path)));
            let answers = requests.map(|(host, path)| (host, path, self.ask(host, path)));
            let wrong = Vec::from_iter(
                answers.filter(|(host, path, answer)| *answer != Ok(expected(host, path).map(String::from))),
            );
            if wrong.is_empty() {
                return;
            }
            assert!(Instant::now() < deadline, "{stage}: {wrong:#?}\n{}", self.log());
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for Traefik {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
