//! Finds what the layers of `route` state and the merged routes lack: a path, `exact`, or a guard.

use super::grouping::WrittenRoute;
use super::guards::{Guarded, unset_keys};
use crate::spec::declare::Form;
use crate::spec::draft::{Depth, Draft};
use crate::spec::keys::Key;
use crate::spec::read::parse_flag;
use crate::spec::short_route::short_as_long;
use crate::spec::stack;
use crate::text::yaml::{Node, Value};
use crate::text::{Span, declare_rules, limits, quoted};

declare_rules! {
    /// A route replaces one that had a path, `exact`, `allow`, `headers`, or an annotation for a login.
    ///
    /// A short form or a list replaces the routes of the lower layers whole. So `route: example.com` over
    /// `route: dev.example.com/hook` would publish every path. Write `route: {host: example.com}`, which changes
    /// the host alone, or repeat what is lost. To publish every path on purpose, write `example.com/`.
    ROUTE_OVERRIDE_WIDENS = Unprotected("route-override-widens");
}

/// One layer of `route` that is not blank, with its template filled in if it is one.
struct Part {
    /// Which of a component's four layers it is in.
    level: usize,
    node: Node,
}

impl Draft<'_> {
    /// `merged` is the value of `route`, and `read` has a route for each of its items.
    pub(super) fn check_route_layers(&mut self, merged: &Node, read: &[WrittenRoute], from: Depth) {
        let parts = self.route_parts(from);
        let (replaced, kept) = parts.split_at(first_kept(&parts));
        let routes = long_forms(merged);
        let earlier = self.replaced_routes(replaced);
        let lower_routes = earlier.as_ref().map(|(routes, _)| &routes[..]).unwrap_or_default();
        self.reader.work += routes.len() * lower_routes.len();
        // A component's own route says all anew. The path in `defaults` is for those that have none.
        let own_level = if self.layers[2].is_given() { 2 } else { 3 };
        let replaces_default = earlier
            .as_ref()
            .is_some_and(|&(_, count)| parts[count - 1].level < 2 && parts[count].level == own_level);
        let items = self.written_items(kept);
        for (index, lower) in pair(&routes, lower_routes).into_iter().enumerate() {
            let (route, written) = (&routes[index], items.get(index).map_or(&[][..], Vec::as_slice));
            self.reader.diagnostics.extend(unset_keys(
                &self.scope,
                written,
                route,
                &["path", "exact", "allow", "headers"],
            ));
            let layers = Vec::from_iter(lower.into_iter().chain(written).cloned());
            let lost = self.reader.lost_guards(&self.scope, &layers, route);
            let WrittenRoute { span, object, .. } = &read[index];
            let guarded = Guarded { span: *span, object };
            self.check_headers(route, written);
            for key in ["allow", "headers"].into_iter().filter(|key| !is_stated(route, written, key)) {
                if let Some(lost) = lower.and_then(|lower| lower.get(key)).filter(|lost| !lost.is_nothing()) {
                    self.report_widened(
                        *span,
                        &quoted(key),
                        lost.span,
                        "repeat it here, or write `null` for it",
                    );
                }
            }
            for lost in guarded.dropped(&lost, self.reader) {
                let help = "repeat it here, or write `null` for it under the route's `annotations`";
                self.report_widened(*span, &quoted(&lost.key), lost.span, help);
            }
            if let Some(lower) = lower.filter(|_| !replaces_default) {
                self.compare_paths(route, written, lower);
            }
        }
    }

    fn check_headers(&mut self, route: &Node, written: &[Node]) {
        let Some(merged) = route.get("headers") else { return };
        let layers = Vec::from_iter(
            written.iter().filter_map(|layer| layer.get("headers")).flat_map(stack::parts).cloned(),
        );
        let names = Vec::from_iter(layers.iter().flat_map(Node::entries).map(|entry| entry.key.as_str()));
        self.reader.diagnostics.extend(unset_keys(&self.scope, &layers, merged, &names));
    }

    fn compare_paths(&mut self, route: &Node, written: &[Node], lower: &Node) {
        let is_stated = |key| is_stated(route, written, key);
        let host = host_of(route).unwrap_or_default();
        if let Some(lost) = lower.get("path").filter(|_| !path_of(lower).is_empty() && !is_stated("path")) {
            let [kept, all] = [path_of(lower), "/"].map(|path| quoted(&format!("{host}{path}")));
            let help = format!("write {kept}, or {all} to publish every path");
            self.report_widened(
                route.span,
                &format!("the path {}", quoted(path_of(lower))),
                lost.span,
                &help,
            );
        } else if let Some(lost) = lower.get("exact").filter(|_| !is_stated("exact"))
            && lost.text().and_then(parse_flag) == Some(true)
            && path_of(lower) == path_of(route)
        {
            self.report_widened(route.span, "`exact`", lost.span, "write the long form, with `exact`");
        }
    }

    fn report_widened(&mut self, route: Span, what: &str, lost: Span, help: &str) {
        let problem =
            ROUTE_OVERRIDE_WIDENS.says(format!("this route replaces another, and loses {what}"), help);
        self.reader.report(problem.at(route).beside(lost, "this is lost"));
    }

    fn route_parts(&mut self, from: Depth) -> Vec<Part> {
        let mut parts = Vec::new();
        for (level, written) in self.written(Key::Route, from).into_iter().enumerate() {
            for node in written.into_iter().flat_map(stack::parts).filter(|node| node.value != Value::Absent)
            {
                parts.push(Part {
                    level,
                    node: self.quietly(|reader, scope| reader.expand(scope, node).into_owned()),
                });
            }
        }
        parts
    }

    /// For each merged route, the layers that it was made of.
    fn written_items(&mut self, kept: &[Part]) -> Vec<Vec<Node>> {
        let [Part { node: Node { value: Value::List(items), .. }, .. }] = kept else {
            return vec![kept.iter().map(|part| part.node.clone()).collect()];
        };
        let items =
            items.iter().map(|item| self.quietly(|reader, scope| reader.expand(scope, item).into_owned()));
        items.filter(|item| !item.is_nothing()).map(|item| vec![item]).collect()
    }

    /// The highest routes in `parts` that say more than a host, and how many parts lie at or beneath them.
    fn replaced_routes(&mut self, mut parts: &[Part]) -> Option<(Vec<Node>, usize)> {
        loop {
            let (beneath, kept) = parts.split_at(first_kept(parts));
            let stack = Value::Stack(kept.iter().map(|part| part.node.clone()).collect());
            let stack = Node::new(kept.first()?.node.span, stack);
            let merged = self.quietly(|reader, scope| {
                reader
                    .merge(scope, [None, None, None, Some(&stack)], Form::Route)
                    .map(|node| node.into_owned())
            })?;
            let routes = long_forms(&merged);
            if routes.is_empty() || routes.len() > limits::ROUTES || !routes.iter().all(Node::is_map) {
                return None;
            }
            if routes.iter().any(|route| {
                ["path", "exact", "allow", "headers", "annotations"]
                    .iter()
                    .any(|key| route.get(key).is_some())
            }) {
                return Some((routes, parts.len()));
            }
            parts = beneath;
        }
    }
}

/// Whether the merged `route`, or a layer that it is made of, gives `key` a value or `null`.
fn is_stated(route: &Node, written: &[Node], key: &str) -> bool {
    written.iter().chain([route]).any(|layer| layer.get(key).is_some_and(|node| node.value != Value::Absent))
}

/// The position of the lowest part that is merged with the highest. Those beneath it are replaced.
fn first_kept(parts: &[Part]) -> usize {
    let maps = parts.iter().rev().take_while(|part| part.node.is_map()).count();
    match (parts.len() - maps).checked_sub(1) {
        Some(beneath) if maps == 0 || short_as_long(&parts[beneath].node).is_some() => beneath,
        _ => parts.len() - maps,
    }
}

fn long_forms(routes: &Node) -> Vec<Node> {
    routes.one_or_many().iter().map(|item| short_as_long(item).unwrap_or_else(|| item.clone())).collect()
}

fn host_of(route: &Node) -> Option<&str> {
    route.get("host")?.one_or_many().first()?.text()
}

/// Empty for all paths.
fn path_of(route: &Node) -> &str {
    route.text_at(&["path"]).unwrap_or_default().trim_end_matches('/')
}

/// For each of `routes`, the one of `lower` whose place it takes. The surest pairs are made first.
fn pair<'l>(routes: &[Node], lower: &'l [Node]) -> Vec<Option<&'l Node>> {
    struct Traits<'n> {
        host: Option<&'n str>,
        path: &'n str,
        via: Option<&'n str>,
    }
    let traits = |route| Traits { host: host_of(route), path: path_of(route), via: route.text_at(&["via"]) };
    let mut unpaired = Vec::from_iter(lower.iter().map(|route| Some((route, traits(route)))));
    let gateways = foldhash::HashSet::from_iter(lower.iter().map(|route| route.text_at(&["via"])));
    type Test<'t> = &'t dyn Fn(&Traits, &Traits) -> bool;
    let tests: [Test; 6] = [
        &|new, old| new.host == old.host && new.path == old.path,
        &|new, old| new.host == old.host,
        &|new, old| new.via == old.via && new.path == old.path,
        &|new, old| new.via == old.via,
        &|new, old| new.path == old.path && !gateways.contains(&new.via),
        &|new, _| !gateways.contains(&new.via),
    ];
    let mut pairs = vec![None; routes.len()];
    for test in tests {
        for (route, paired) in routes.iter().zip(&mut pairs).filter(|(_, paired)| paired.is_none()) {
            let new = Traits { host: host_of(route), path: path_of(route), via: route.text_at(&["via"]) };
            let found = unpaired.iter_mut().find_map(|old| old.take_if(|(_, old)| test(&new, old)));
            *paired = found.map(|(route, _)| route);
        }
    }
    pairs
}
