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
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// A host is served over TLS with a certificate that does not have its name.
    ///
    /// Clients refuse the connection. The API server calls a webhook as `NAME.NAMESPACE.svc`, and kustomize does not
    /// change `dnsNames` when it moves or renames the Service. An Ingress gets a certificate for the hosts under
    /// `tls`, which must be those of its rules. Add the name, or correct the reference to the Certificate.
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

#[derive(Clone, Copy)]
struct Certificate<'c, 'a> {
    placed: PlacedManifest<'a>,
    names: &'c Names,
}

struct Certificates<'g, 'a> {
    graph: &'g Graph<'a>,
    names: HashMap<crate::graph::index::ObjectId, Names>,
    by_secret: HashMap<&'a str, Vec<PlacedManifest<'a>>>,
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut all = Certificates { graph, names: HashMap::default(), by_secret: HashMap::default() };
    for &placed in graph.objects.of_kind(&kinds::CERTIFICATE).all() {
        let mut names =
            Names::of([placed.body.each("spec.dnsNames"), placed.body.each("spec.commonName")].concat());
        names.is_open |= placed.is_uncertain();
        all.names.insert(placed.id, names);
        all.by_secret
            .entry(placed.body.root.text_at(&["spec", "secretName"]).unwrap_or_default())
            .or_default()
            .push(placed);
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
    fn with_names(&self, placed: PlacedManifest<'a>) -> Certificate<'_, 'a> {
        Certificate { placed, names: &self.names[&placed.id] }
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
        if is_authority
            || !find(link.namespace(), &[])
                .iter()
                .chain([&named])
                .all(|one| self.names[&one.id].surely_lack(&host))
        {
            return None;
        }
        let span = match &link.reference.target {
            kinds::Target::Named { namespace: Some(namespace), .. } => namespace.span,
            _ => return None,
        };
        Some(lacking(referrer, &Written { text: host.into(), span }, self.with_names(named)))
    }

    /// A finding if a Certificate in view writes this Secret, and none that does has `host`.
    fn check_secret(
        &self,
        user: PlacedManifest<'a>,
        namespace: &str,
        secret: &str,
        host: &Written,
    ) -> Option<Diagnostic> {
        let writers =
            self.by_secret.get(secret).filter(|writers| self.graph.objects.steps.take(writers.len()))?;
        let in_reach = writers.iter().filter(|one| {
            one.build.shares_cluster(user.build)
                && crate::graph::index::may_be_same_namespace(one.object.namespace(), namespace)
        });
        let writers = Vec::from_iter(in_reach.map(|&one| self.with_names(one)));
        let first =
            writers.first().filter(|_| writers.iter().all(|one| one.names.surely_lack(&host.text)))?;
        Some(lacking(user.with(&()), host, *first))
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
        if self.by_secret.contains_key(secret.text.as_str())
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

fn lacking(user: Placed, host: &Written, certificate: Certificate) -> Diagnostic {
    let (placed, name) = (certificate.placed, quoted(&host.text));
    let message =
        format!("{} is served as {name}, a name that {} does not have", user.object.title(), placed.title());
    let names = placed.each("spec.dnsNames").first().map_or(placed.name_span(), |first| first.span);
    let problem = CERTIFICATE_MISSES_HOST.says(message, format!("add {name} to its `dnsNames`"));
    user.finding(host.span, problem).beside(names, "the certificate's names")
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
