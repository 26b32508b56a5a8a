//! `--only`: the components whose objects are kept. The others are compiled and checked all the same.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::spec::{Member, UNKNOWN_COMPONENT};
use crate::text::yaml::Text;
use crate::text::{Diagnostic, SEARCHED, Sources, did_you_mean, quoted};

#[derive(Default)]
pub struct Only {
    /// Empty if every component is kept.
    names: BTreeSet<String>,
    /// The components of the specs that have been compiled.
    met: Mutex<BTreeSet<Text>>,
}

impl Only {
    pub fn new(names: &[String]) -> Self {
        Self { names: names.iter().cloned().collect(), met: Mutex::default() }
    }

    pub fn keeps_all(&self) -> bool {
        self.names.is_empty()
    }

    /// The members that are kept, and the others.
    pub fn split<'e>(&self, members: Vec<Member<'e>>) -> (Vec<Member<'e>>, Vec<Member<'e>>) {
        if self.names.is_empty() {
            return (members, Vec::new());
        }
        let names = members.iter().map(|member| Text::from(member.name()));
        self.met.lock().unwrap_or_else(PoisonError::into_inner).extend(names);
        members.into_iter().partition(|member| self.names.contains(member.name()))
    }

    /// Once all specs are compiled: the names that none of them has.
    pub fn unknown(&self, sources: &Sources) -> Vec<Diagnostic> {
        let met = self.met.lock().unwrap_or_else(PoisonError::into_inner);
        if met.is_empty() {
            return Vec::new();
        }
        let explain = |name: &String| {
            let help = did_you_mean(name, met.iter().take(SEARCHED).map(Text::as_str));
            let problem = UNKNOWN_COMPONENT.says(format!("there is no component {}", quoted(name)), help);
            problem.at(sources.add("--only", name).whole())
        };
        self.names.iter().filter(|name| !met.contains(name.as_str())).map(explain).collect()
    }
}
