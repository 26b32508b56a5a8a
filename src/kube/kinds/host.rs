//! One word that may be the address of a Service.

const DOMAIN: &str = ".cluster.local";

/// `[SCHEME://][USER@]NAME[.NAMESPACE[.svc[.cluster.local]]][:PORT][/PATH]`.
pub(super) struct Address<'t> {
    pub scheme: Option<&'t str>,
    pub name: &'t str,
    pub namespace: Option<&'t str>,
    pub port: Option<&'t str>,
    /// It has `.svc` or the cluster's domain, so it can only be meant as a Service's.
    pub is_qualified: bool,
    /// A pod's name stands before the Service's.
    pub is_of_one_pod: bool,
    /// The whole host, if it is in the cluster's domain but lacks a part, and so never resolves.
    pub malformed: Option<&'t str>,
}

impl<'t> Address<'t> {
    pub fn parse(word: &'t str) -> Option<Self> {
        let (scheme, rest) = match word.split_once("://") {
            // gRPC writes `dns:///orders:8080`.
            Some(("dns", rest)) => (Some("dns"), rest.trim_start_matches('/')),
            // The host of these is a bucket.
            Some(("s3" | "s3a" | "gs" | "oci" | "docker" | "file" | "unix" | "spiffe", _)) => return None,
            Some((scheme, rest)) => (Some(scheme), rest),
            None => (None, word),
        };
        let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        let (host, port) = match authority.split_once(':') {
            Some((host, port)) => (host, Some(port)),
            None => (authority, None),
        };
        // Without a scheme, `redis:7` is an image and `app:app` an owner.
        let is_port =
            |port: &str| port.parse::<u16>().is_ok_and(|number| number > 20) || port.starts_with('$');
        if scheme.is_none() && !port.is_none_or(is_port) {
            return None;
        }
        let host = host.trim_end_matches('.');
        let in_domain = host.strip_suffix(DOMAIN);
        let before_svc = in_domain.unwrap_or(host).strip_suffix(".svc");
        let is_qualified = in_domain.is_some() || before_svc.is_some();
        let mut labels = before_svc.or(in_domain).unwrap_or(host).split('.');
        let (name, namespace, is_of_one_pod, is_malformed) = match [(); 4].map(|()| labels.next()) {
            [Some(name), None, ..] if !is_qualified => (name, None, false, false),
            [Some(name), None, ..] if in_domain.is_some() && before_svc.is_some() => {
                (name, None, false, true)
            }
            [Some(name), Some(namespace), None, _] => {
                (name, Some(namespace), false, is_qualified && before_svc.is_none())
            }
            [_, Some(name), Some(namespace), None] if before_svc.is_some() => {
                (name, Some(namespace), true, false)
            }
            _ => return None,
        };
        if name == "localhost" || !is_label(name) || !namespace.is_none_or(is_label) {
            return None;
        }
        let malformed = is_malformed.then_some(host);
        Some(Self { scheme, name, namespace, port, is_qualified, is_of_one_pod, malformed })
    }
}

fn is_label(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}
