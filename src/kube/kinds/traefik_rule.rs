//! Reads a rule of Traefik, such as ``Host(`a.example.com`) && (PathPrefix(`/api`) || Method(`GET`))``.

use super::route::{Condition, Match, Path, PathKind, Test};
use super::written::Written;
use crate::text::limits::NESTING;

/// Brackets multiply alternatives, so a short rule can stand for very many.
const MOST_MATCHES: usize = 256;

/// The alternatives that `rule` stands for. One that cannot be read may take any request.
pub fn matches(rule: &Written) -> Vec<Match> {
    let mut parser = Parser { rule, rest: &rule.text };
    parser.any(0).filter(|_| parser.rest.trim().is_empty()).unwrap_or_else(|| vec![unread(&rule.text)])
}

fn unread(text: &str) -> Match {
    Match { conditions: vec![Condition::Other(text.trim().into())], ..Match::default() }
}

struct Parser<'r> {
    rule: &'r Written,
    rest: &'r str,
}

impl<'r> Parser<'r> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    /// `A || B`.
    fn any(&mut self, depth: usize) -> Option<Vec<Match>> {
        let mut matches = self.all(depth)?;
        while self.take("||") && matches.len() <= MOST_MATCHES {
            matches.extend(self.all(depth)?);
        }
        Some(matches)
    }

    /// `A && B`.
    fn all(&mut self, depth: usize) -> Option<Vec<Match>> {
        let mut matches = self.term(depth)?;
        for _ in 0..MOST_MATCHES {
            if !self.take("&&") {
                break;
            }
            let others = self.term(depth).filter(|others| others.len() * matches.len() <= MOST_MATCHES)?;
            matches = matches.iter().flat_map(|one| others.iter().map(|other| both(one, other))).collect();
        }
        Some(matches)
    }

    fn term(&mut self, depth: usize) -> Option<Vec<Match>> {
        let start = self.rest;
        if depth > NESTING {
            return None;
        }
        if self.take("(") {
            return self.any(depth + 1).filter(|_| self.take(")"));
        }
        let matches = if self.take("!") { self.term(depth + 1).map(|_| Vec::new())? } else { self.call()? };
        Some(if matches.is_empty() { vec![unread(&start[..start.len() - self.rest.len()])] } else { matches })
    }

    /// Empty for a matcher that no request can be held against.
    fn call(&mut self) -> Option<Vec<Match>> {
        let (name, rest) = self.rest.trim_start().split_once('(')?;
        self.rest = rest;
        let mut values: Vec<&str> = Vec::new();
        while !self.take(")") {
            let quote = ["`", "\""].into_iter().find(|quote| self.take(quote))?;
            let (value, rest) = self.rest.split_once(quote)?;
            self.rest = rest;
            values.push(value);
            self.take(",");
        }
        let with = |condition| vec![Match { conditions: vec![condition], ..Match::default() }];
        let paths = |kind| {
            let path = |value: &&str| Some(Path { written: self.rule.part(value), kind });
            values.iter().map(|value| Match { path: path(value), ..Match::default() }).collect()
        };
        Some(match (name.trim_end(), &values[..]) {
            ("Host" | "HostSNI", ["*"]) => vec![Match::default()],
            ("Host" | "HostHeader" | "HostSNI", hosts) => {
                vec![Match {
                    hosts: hosts.iter().map(|host| self.rule.part(host)).collect(),
                    ..Match::default()
                }]
            }
            // Traefik 2 writes `{name:pattern}` here.
            ("HostRegexp" | "HostSNIRegexp", [pattern]) if !pattern.contains('{') => {
                with(Condition::Host(Test::Regex((*pattern).into())))
            }
            ("PathPrefix", _) => paths(PathKind::Start),
            ("Path", _) => paths(PathKind::Exact),
            ("PathRegexp", _) => paths(PathKind::Regex),
            ("Method", methods) => methods
                .iter()
                .flat_map(|method| with(Condition::Method(method.to_uppercase().into())))
                .collect(),
            ("Header" | "Headers", [name, value]) => with(Condition::header(name, Test::Is((*value).into()))),
            ("HeaderRegexp" | "HeadersRegexp", [name, value]) => {
                with(Condition::header(name, Test::Regex((*value).into())))
            }
            ("Query", [name, value]) => with(Condition::Query((*name).into(), Test::Is((*value).into()))),
            ("QueryRegexp", [name, value]) => {
                with(Condition::Query((*name).into(), Test::Regex((*value).into())))
            }
            _ => Vec::new(),
        })
    }
}

/// A match has one path and one list of hosts, so a second of either only narrows it.
fn both(one: &Match, other: &Match) -> Match {
    let mut joined = one.clone();
    joined.conditions.extend(other.conditions.iter().cloned());
    match (&one.path, &other.path) {
        (Some(_), Some(second)) => joined.conditions.push(Condition::Other(second.written.text.clone())),
        (None, path) => joined.path = path.clone(),
        (Some(_), None) => {}
    }
    match (one.hosts.is_empty(), other.hosts.first()) {
        (true, _) => joined.hosts = other.hosts.clone(),
        (false, second) => joined.conditions.extend(second.map(|host| Condition::Other(host.text.clone()))),
    }
    joined
}
