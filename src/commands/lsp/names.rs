//! Completion of the names that the user has given: components, gateways, Services and ports.

use std::path::{Path, PathBuf};

use super::cursor::{self, ITEM, Language, Spot};
use super::document::Document;
use super::offer::Offer;
use super::sketch;
use super::workspace::Workspace;
use crate::graph::Graph;
use crate::graph::links::Link;
use crate::kube::kinds::{self, Kind, PortKey, Reference, Usage};
use crate::kube::{IntOrString, PortView, ServicePort, ServiceView};
use crate::project::{Build, Error};
use crate::text::files::Files;
use crate::text::yaml::{self, Dialect, Entry, Node};
use crate::text::{Source, limits};

/// Stands for the word at the cursor. It is a valid name for a Service and for a port, so the driver reads it as one.
pub const MARKER: &str = "at-the-cursor";

/// A document with the marker in it.
pub struct Draft<'a> {
    pub workspace: &'a Workspace,
    pub document: &'a Document,
    pub text: &'a str,
    /// The sketches of `text`.
    pub documents: &'a [Node],
    pub spot: &'a Spot<'a>,
}

impl Draft<'_> {
    /// Searches the builds. A YAML document that does not parse takes part as its sketch.
    fn search(&self, find: impl Fn(&Graph) -> Vec<Offer>) -> Result<Vec<Offer>, Error> {
        let readable = |sketch: &Node| {
            let text = &self.text[sketch.span.start as usize..sketch.span.end as usize];
            let parsed = yaml::parse(&Source::detached(text), Dialect::Kubectl);
            let parses = parsed.iter().all(|document| document.root.is_some());
            if parses { text.to_owned() } else { yaml::emit::document(&sketch.to_json()) }
        };
        let text = Vec::from_iter(self.documents.iter().map(readable)).join("\n---\n");
        self.workspace.view_with(self.document, &text, |view| view.search(find))
    }

    /// The spec at the cursor, and all the files that it includes.
    fn layers(&self) -> Result<Vec<Node>, Error> {
        self.workspace
            .view(self.document, |view| Ok(with_included(view.run.files, &view.path, self.spot.root)))
    }

    fn offer(&self, name: &str, detail: &str) -> Offer {
        Offer::string(name, detail, self.spot)
    }

    fn offer_keys<'n>(&self, entries: impl Iterator<Item = &'n Entry>, detail: &str) -> Vec<Offer> {
        entries.filter(|entry| entry.key != MARKER).map(|entry| self.offer(&entry.key, detail)).collect()
    }
}

fn with_included(files: &dyn Files, path: &Path, root: &Node) -> Vec<Node> {
    let mut layers: Vec<(PathBuf, Node)> = vec![(files.resolve(path), root.clone())];
    for next in 0..limits::INCLUDES {
        let Some((path, root)) = layers.get(next).cloned() else { break };
        let written = root.get("include").into_iter().flat_map(Node::one_or_many).filter_map(Node::text);
        for included in written.take(limits::INCLUDES).map(|name| files.resolve(&path.with_file_name(name))) {
            if files.is_file(&included)
                && layers.iter().all(|(known, _)| *known != included)
                && let Ok(file) = files.text(&included)
            {
                layers.extend(sketch::documents(&file.text).pop().map(|root| (included, root)));
            }
        }
    }
    layers.into_iter().map(|(_, root)| root).collect()
}

fn entries<'n>(node: &'n Node, key: &str) -> &'n [Entry] {
    node.get(key).map_or(&[], Node::entries)
}

/// The top level of each layer, and each of its environments.
fn overlays(layers: &[Node]) -> impl Iterator<Item = &Node> {
    let environments = layers.iter().flat_map(|root| entries(root, "environments"));
    layers.iter().chain(environments.map(|entry| &entry.value))
}

/// The components that an environment can change, or that a route can share its requests among.
pub fn keys(draft: &Draft, path: &[&str]) -> Result<Vec<Offer>, Error> {
    if draft.spot.language != Language::Spec {
        return Ok(Vec::new());
    }
    match (path, cursor::in_component(path)) {
        (["components"] | ["environments", _, "components"], _) => Ok(draft
            .offer_keys(draft.layers()?.iter().flat_map(|root| entries(root, "components")), "component")),
        (_, Some(["route", "split"] | ["route", ITEM, "split"])) => components(draft),
        _ => Ok(Vec::new()),
    }
}

/// Those of the top level, and those of the cursor's environment. At the top level, those of any.
fn components(draft: &Draft) -> Result<Vec<Offer>, Error> {
    let layers = draft.layers()?;
    let own = if let ["environments", own, ..] = draft.spot.path[..] { Some(own) } else { None };
    let environments = layers.iter().flat_map(|root| entries(root, "environments"));
    let environments = environments.filter(|entry| own.is_none_or(|own| entry.key == own));
    let all = layers.iter().chain(environments.map(|entry| &entry.value));
    Ok(draft.offer_keys(all.flat_map(|overlay| entries(overlay, "components")), "component"))
}

pub fn values(draft: &Draft) -> Result<Vec<Offer>, Error> {
    let keys = draft.spot.keys();
    match (draft.spot.language, &keys[..]) {
        (Language::Spec, ["environments", own, "extends"]) => {
            let layers = draft.layers()?;
            let all = layers.iter().flat_map(|root| entries(root, "environments"));
            Ok(draft.offer_keys(all.filter(|entry| entry.key != own), "environment"))
        }
        (Language::Spec, _)
            if matches!(cursor::in_overlay(&keys), ["gateways", _, "pods"] | ["network", "scrapers"]) =>
        {
            components(draft)
        }
        (Language::Spec, _) => match cursor::in_component(&keys) {
            Some(["from"] | ["ports", .., "from"]) => components(draft),
            Some(["route", "via"]) => {
                let layers = draft.layers()?;
                Ok(draft.offer_keys(overlays(&layers).flat_map(|one| entries(one, "gateways")), "gateway"))
            }
            Some(["route" | "scrape" | "healthCheck", "port"] | ["scrape"] | ["tls", "ports"]) => {
                own_ports(draft, cursor::in_overlay(&keys))
            }
            Some(["ports", .., "targetPort"]) => container_ports(draft),
            _ => Ok(Vec::new()),
        },
        (Language::Service, ["spec", "ports", "targetPort"]) => container_ports(draft),
        (Language::Object, ["spec", "parentRefs", "name"]) => objects(draft, &kinds::GATEWAY),
        (Language::Object, ["spec", "ingressClassName"]) => objects(draft, &kinds::INGRESS_CLASS),
        (Language::Object, _) => referred(draft),
        _ => Ok(Vec::new()),
    }
}

/// The names of the ports of the component that `keys` lead through, from all its layers.
fn own_ports(draft: &Draft, keys: &[&str]) -> Result<Vec<Offer>, Error> {
    let layers = draft.layers()?;
    let components = overlays(&layers).filter_map(|overlay| overlay.at(keys.get(..2)?));
    let defaults = overlays(&layers).filter_map(|overlay| overlay.get("defaults"));
    let mut offers = Vec::new();
    for ports in components.chain(defaults).filter_map(|layer| layer.get("ports")) {
        if ports.is_map() && ports.get("port").is_none() {
            offers.extend(draft.offer_keys(ports.entries().iter(), "port"));
        } else {
            let names = ports.one_or_many().iter().filter_map(|port| port.text_at(&["name"]));
            offers.extend(names.map(|name| draft.offer(name, "port")));
        }
    }
    Ok(offers)
}

/// The named ports of the pods that a Service selects, if the cursor is at one of its target ports.
pub fn container_ports(draft: &Draft) -> Result<Vec<Offer>, Error> {
    if draft.spot.language == Language::Object || !draft.spot.path.contains(&"ports") {
        return Ok(Vec::new());
    }
    let is_marked = |port: &ServicePort| matches!(port.target(), IntOrString::String(name) if name == MARKER);
    draft.search(|graph| {
        let marked = graph.services().filter(|object| object.service.ports().iter().any(is_marked));
        let mut offers = Vec::new();
        for workload in marked.flat_map(|service| graph.selected_by(service)) {
            let named = workload.ports.iter().filter(|port| !port.name.is_empty());
            offers.extend(named.map(|port| draft.offer(&port.name, &workload.title())));
        }
        offers
    })
}

fn objects(draft: &Draft, kind: &'static Kind) -> Result<Vec<Offer>, Error> {
    draft.search(|graph| {
        graph.objects.of_kind(kind).all().iter().map(|one| draft.offer(one.name(), kind.name)).collect()
    })
}

fn is_at_name(reference: &Reference) -> bool {
    reference.name().is_some_and(|name| name.text == MARKER)
}

fn is_at_port(reference: &Reference) -> bool {
    reference.port.as_ref().is_some_and(|port| matches!(&port.key, PortKey::Name(name) if name == MARKER))
}

/// Services or their ports, if the cursor is in a field that refers to one.
fn referred(draft: &Draft) -> Result<Vec<Offer>, Error> {
    let root = draft.spot.root;
    let mut references = Vec::new();
    Kind::of(root).and_then(|kind| kind.read(root, &mut references));
    if !references.iter().any(|reference| is_at_name(reference) || is_at_port(reference)) {
        return Ok(Vec::new());
    }
    draft.search(|graph| {
        let mut offers = Vec::from_iter(
            graph.links.iter().filter(|link| is_at_port(link.reference)).flat_map(|link| ports(draft, link)),
        );
        if graph.links.iter().any(|link| is_at_name(link.reference)) {
            offers.extend(
                graph.objects.builds.iter().flat_map(service_names).map(|name| draft.offer(name, "Service")),
            );
        }
        offers
    })
}

/// A reference goes by the name in the Service's own file, and kustomize adds any prefix or suffix to both.
fn service_names(build: &Build) -> Vec<&str> {
    match &build.evaluation {
        Some(evaluation) => {
            let first = evaluation.services.iter().map(|one| one.former.first().unwrap_or(&one.identity));
            first.map(|identity| identity.name.as_str()).collect()
        }
        None => build.services().map(|object| object.service.name()).collect(),
    }
}

fn ports(draft: &Draft, link: &Link) -> Vec<Offer> {
    let takes_name = matches!(link.reference.usage, Usage::Scrape)
        || matches!(draft.spot.path.last(), Some(&("name" | "targetPort")));
    let offer = |port: &ServicePort| {
        let number = port.port.to_string();
        if takes_name {
            Some(draft.offer(port.name.as_deref()?, &number))
        } else {
            Some(Offer::number(&number, port.name.as_deref().unwrap_or_default()))
        }
    };
    link.services.iter().flat_map(|service| service.body.service.ports()).filter_map(offer).collect()
}
