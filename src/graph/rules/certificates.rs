//! The hosts that webhooks, Ingresses and listeners serve over TLS, against the names in their certificates.

use foldhash::{HashMap, HashSet};

use crate::graph::index::{Mark, Placed, PlacedManifest, Search};
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Usage, Written, each};
use crate::parallel;
use crate::text::placeholder::is_placeholder;
use crate::text::spelling::may_be_slip;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Span, declare_rules, quoted};

declare_rules! {
    /// A host is served over TLS with a certificate that does not have its name.
    ///
    /// Clients refuse the connection. The API server calls a webhook as `NAME.NAMESPACE.svc`, and kustomize does not
    /// change `dnsNames` when it moves or renames the Service. An Ingress gets a certificate for the hosts under
    /// `tls`, which must be those of its rules, and only in a Secret of its own. Add the name, or correct the reference.
    ///
    /// Hosts of an Ingress that disagree are only `advice` unless cert-manager issues by them, since the Secret or the
    /// controller's default certificate may have the name anyway.
    CERTIFICATE_MISSES_HOST = Broken("certificate-misses-host");
}

const INJECT: &str = "cert-manager.io/inject-ca-from";
const ISSUERS: [&str; 3] =
    ["cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme"];

/// Host names, of which a wildcard stands for one label.
struct Names {
    all: HashSet<String>,
    /// One is not filled in yet, and may be any.
    is_open: bool,
}

impl Names {
    fn of<'n>(nodes: impl IntoIterator<Item = &'n Node>) -> Self {
        let all = HashSet::from_iter(nodes.into_iter().filter_map(Node::text).map(str::to_ascii_lowercase));
        Self { is_open: all.iter().any(|name| is_placeholder(name)), all }
    }

    fn cover(&self, host: &str) -> bool {
        let host = host.to_ascii_lowercase();
        self.all.contains(&host)
            || host.split_once('.').is_some_and(|(_, domain)| self.all.contains(&format!("*.{domain}")))
    }

    fn surely_lack(&self, host: &str) -> bool {
        !self.is_open && !is_placeholder(host) && !self.cover(host)
    }
}

/// What has cert-manager issue a certificate: a Certificate, or an entry under an Ingress's `tls`.
struct Request<'a> {
    placed: PlacedManifest<'a>,
    names: Names,
    /// Where the names are.
    span: Span,
}

struct Certificates<'g, 'a> {
    graph: &'g Graph<'a>,
    /// By their group of builds, and the namespace and name of their Secret.
    by_secret: HashMap<(usize, &'a str, &'a str), Vec<Request<'a>>>,
}

impl<'a> Request<'a> {
    fn new(placed: PlacedManifest<'a>, names: Vec<&Node>) -> Self {
        let span = names.first().map_or(placed.name_span(), |first| first.span);
        let names = Names::of(names);
        Self { placed, span, names: Names { is_open: names.is_open || placed.is_uncertain(), ..names } }
    }

    fn of_certificate(placed: PlacedManifest<'a>) -> Self {
        Self::new(placed, [placed.each("spec.dnsNames"), placed.each("spec.commonName")].concat())
    }

    fn lacking(&self, user: Placed, host: &Written) -> Diagnostic {
        let (name, title) = (quoted(&host.text), self.placed.title());
        let (holder, help) = if self.placed.is(&kinds::INGRESS) {
            (
                format!("the certificate that {title} puts into the same Secret"),
                "give each Ingress its own `secretName`".into(),
            )
        } else {
            (title, format!("add {name} to its `dnsNames`"))
        };
        let message =
            format!("{} is served as {name}, a name that {holder} does not have", user.object.title());
        user.finding(host.span, CERTIFICATE_MISSES_HOST.says(message, help))
            .beside(self.span, "the certificate's names")
    }
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut all = Certificates { graph, by_secret: HashMap::default() };
    for &placed in graph.objects.of_kind(&kinds::CERTIFICATE).all() {
        all.add(placed.body.root.text_at(&["spec", "secretName"]), Request::of_certificate(placed));
    }
    for &ingress in graph.objects.of_kind(&kinds::INGRESS).all().iter().filter(|&&one| is_issued(one)) {
        for entry in ingress.body.each("spec.tls") {
            all.add(entry.text_at(&["secretName"]), Request::new(ingress, each(entry, "hosts")));
        }
    }
    let mut findings = graph.each_sure_link(|link| all.check_webhook(link));
    let ingresses = graph.objects.of_kind(&kinds::INGRESS).all();
    findings.extend(parallel::each(ingresses, |&ingress| all.check_ingress(ingress)).concat());
    for &gateway in
        graph.objects.of_kind(&kinds::GATEWAY).all().iter().filter(|gateway| !gateway.is_uncertain())
    {
        findings.extend(
            gateway
                .each("spec.listeners")
                .into_iter()
                .filter_map(|listener| all.check_listener(gateway, listener)),
        );
    }
    findings
}

impl<'a> Certificates<'_, 'a> {
    fn add(&mut self, secret: Option<&'a str>, request: Request<'a>) {
        let (group, namespace) = (request.placed.build.membership.group, request.placed.object.namespace());
        self.by_secret.entry((group, namespace, secret.unwrap_or_default())).or_default().push(request);
    }

    /// The requests of other objects that fill a Secret. Ingresses in two files may be alternatives.
    fn writers<'s>(
        &'s self,
        user: PlacedManifest<'a>,
        namespace: &'s str,
        secret: &'s str,
    ) -> impl Iterator<Item = &'s Request<'a>> {
        let by_secret: &HashMap<(usize, &str, &str), Vec<Request>> = &self.by_secret;
        let found = by_secret.get(&(user.build.membership.group, namespace, secret)).into_iter().flatten();
        found.take_while(|_| self.graph.objects.steps.take(1)).filter(move |Request { placed, .. }| {
            if placed.is(&kinds::INGRESS) {
                placed.build.id() == user.build.id() && placed.name() != user.name()
            } else {
                placed.build.shares_cluster(user.build)
            }
        })
    }

    fn check_webhook(&self, link: &Link<'a>) -> Option<Diagnostic> {
        let referrer = link.referrer;
        let root = &referrer.object.manifest().filter(|_| link.reference.usage == Usage::ApiServer)?.root;
        let injected = Written::at(root, &["metadata", "annotations", INJECT])
            .filter(|one| !is_placeholder(&one.text))?;
        let (namespace, name) = injected.text.split_once('/')?;
        let index = self.graph.objects.of_kind(&kinds::CERTIFICATE);
        let find = |namespace, marks: &[Mark<'_>]| {
            Vec::from_iter(index.find(Search::cluster(referrer.build, namespace), marks))
        };
        let Some(&named) = find(namespace, &[Mark::Name(name)]).first() else {
            let moved = *find("", &[Mark::Name(name)])
                .first()
                .filter(|one| referrer.build.is_kustomization() && !one.is_uncertain())?;
            let message = format!(
                "{} takes its CA from {}, and that Certificate is in {}",
                referrer.object.title(),
                quoted(&injected.text),
                quoted(moved.object.namespace())
            );
            let problem =
                CERTIFICATE_MISSES_HOST.says(message, format!("write `{}`", moved.object.qualified_name()));
            return Some(
                referrer.finding(injected.span, problem).beside(moved.name_span(), "the Certificate"),
            );
        };
        let host = format!("{}.{}.svc", link.reference.name()?.text, link.namespace());
        // It may be the CA's own, and another that it signs has the name.
        let is_authority =
            named.root.text_at(&["spec", "isCA"]) == Some("true") && named.each("spec.dnsNames").is_empty();
        let lacks = |&one: &PlacedManifest<'a>| Request::of_certificate(one).names.surely_lack(&host);
        if is_authority || !lacks(&named) || !find(link.namespace(), &[]).iter().all(lacks) {
            return None;
        }
        let span = match &link.reference.target {
            kinds::Target::Named { namespace: Some(namespace), .. } => namespace.span,
            _ => return None,
        };
        Some(Request::of_certificate(named).lacking(referrer, &Written { text: host.into(), span }))
    }

    /// A finding if something in view fills this Secret, and none that does has `host`.
    fn check_secret(
        &self,
        user: PlacedManifest<'a>,
        namespace: &str,
        secret: &str,
        host: &Written,
    ) -> Option<Diagnostic> {
        let writers = || self.writers(user, namespace, secret);
        let first = writers().next().filter(|_| writers().all(|one| one.names.surely_lack(&host.text)))?;
        Some(first.lacking(user.with(&()), host))
    }

    fn check_listener(&self, gateway: PlacedManifest<'a>, listener: &Node) -> Option<Diagnostic> {
        let host = Written::at(listener, &["hostname"]).filter(|host| !host.text.starts_with('*'))?;
        let check = |secret: &Node| {
            let namespace = secret.text_at(&["namespace"]).unwrap_or(gateway.object.namespace());
            self.check_secret(gateway, namespace, secret.text_at(&["name"])?, &host)
        };
        each(listener, "tls.certificateRefs")
            .into_iter()
            .map(check)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .next()
    }

    fn check_ingress(&self, ingress: PlacedManifest<'a>) -> Vec<Diagnostic> {
        let entries = ingress.body.each("spec.tls");
        if entries.is_empty() || ingress.is_uncertain() {
            return Vec::new();
        }
        let served = Names::of(ingress.each("spec.rules.host"));
        let mut findings = Vec::from_iter(check_hosts(ingress, &served));
        for entry in entries {
            let Some(secret) = Written::at(entry, &["secretName"]) else { continue };
            let hosts = each(entry, "hosts")
                .into_iter()
                .filter_map(Written::of)
                .filter(|host| served.cover(&host.text));
            findings.extend(hosts.filter_map(|host| {
                self.check_secret(ingress, ingress.object.namespace(), &secret.text, &host)
            }));
            findings.extend(self.check_secret_name(ingress, &secret));
        }
        findings
    }

    /// Finds the name of a Certificate, or a slip for its Secret's, where that of the Secret belongs.
    fn check_secret_name(&self, ingress: PlacedManifest<'a>, secret: &Written) -> Option<Diagnostic> {
        if self.writers(ingress, ingress.object.namespace(), &secret.text).next().is_some()
            || is_issued(ingress)
            || is_placeholder(&secret.text)
        {
            return None;
        }
        let search = Search::build(ingress.build, ingress.object.namespace());
        let (certificate, meant) =
            self.graph.objects.of_kind(&kinds::CERTIFICATE).find(search, &[]).take(NEIGHBOURS).find_map(
                |one| {
                    let own = Written::at(&one.root, &["spec", "secretName"])
                        .filter(|own| !one.is_uncertain() && !is_placeholder(&own.text))?;
                    (one.object.name() == secret.text || may_be_slip(&secret.text, &own.text))
                        .then_some((one, own))
                },
            )?;
        let message = format!(
            "{} uses the Secret {}, and {} writes {}",
            ingress.title(),
            quoted(&secret.text),
            certificate.title(),
            quoted(&meant.text)
        );
        let problem = CERTIFICATE_MISSES_HOST.says(message, format!("did you mean {}?", quoted(&meant.text)));
        Some(ingress.finding(secret.span, problem).beside(meant.span, "the Certificate's Secret"))
    }
}

/// The Certificates of a namespace that a Secret's name is held against.
const NEIGHBOURS: usize = 32;

fn is_issued(ingress: PlacedManifest) -> bool {
    ISSUERS.iter().any(|key| ingress.annotation(key).is_some_and(|value| value != "false"))
}

/// Finds a host under `tls` that no rule has, beside a rule's host that `tls` lacks: one was changed without the other.
fn check_hosts(ingress: PlacedManifest, served: &Names) -> Option<Diagnostic> {
    let hosts = |path| ingress.body.each(path).into_iter().filter_map(Written::of);
    let secured = Names::of(ingress.each("spec.tls.hosts"));
    // Tailscale takes a device's name here.
    let spare = hosts("spec.tls.hosts").find(|host| {
        host.text.contains('.') && !host.text.starts_with('*') && served.surely_lack(&host.text)
    })?;
    let bare = hosts("spec.rules.host").find(|host| secured.surely_lack(&host.text))?;
    let message = format!(
        "{} has TLS for {}, and serves {} without",
        ingress.title(),
        quoted(&spare.text),
        quoted(&bare.text)
    );
    let problem = CERTIFICATE_MISSES_HOST.says(message, "write the same host in both places");
    let problem = if is_issued(ingress) { problem } else { problem.into_advice() };
    Some(ingress.finding(spare.span, problem).beside(bare.span, "the rule's host"))
}
