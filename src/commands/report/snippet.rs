//! The lines of config that would settle the gateways of unknown reach.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::graph::settling::Settling;
use crate::graph::way_in::WayIn;
use crate::project::{Project, Run, config};
use crate::text::count;
use crate::text::yaml::emit;

pub struct Snippet {
    /// What to do with the lines.
    pub advice: String,
    /// Each says `public`, so that pasting them unread calls nothing private.
    pub lines: Vec<String>,
}

impl Snippet {
    pub fn of(run: &Run, project: &Project, routes: &[&WayIn]) -> Option<Self> {
        let mut gateways: BTreeMap<(&str, &str), bool> = BTreeMap::new();
        for way in routes {
            if let Some(Settling::Entry { key, value, may_be_tunnelled }) = &way.settling {
                *gateways.entry((key, value)).or_insert(true) &= may_be_tunnelled;
            }
        }
        if gateways.is_empty() {
            return None;
        }
        // A second `gateways` would replace the first, and so would a second entry of one name.
        let at_top = run.config.at(run.files, &run.config.file()).gateways();
        let configured = project.builds.iter().flat_map(|build| &build.configured_gateways).chain(&at_top);
        let mut taken = HashSet::from_iter(configured.map(|gateway| gateway.name.value.to_string()));
        let mut lines = Vec::from_iter(at_top.is_empty().then(|| "gateways:".to_owned()));
        for (&(key, value), &may_be_tunnelled) in &gateways {
            if may_be_tunnelled {
                lines.push("  # Private, unless a tunnel leads there:".into());
            }
            let name = free_name(value, &mut taken);
            lines.push(format!("  {}: {{{key}: {}, reach: public}}", scalar(&name), scalar(value)));
        }
        let advice = format!(
            "To settle the unknown reach of {}, add this {} {}. Write `private` for one that the internet cannot reach.",
            count(gateways.len(), "gateway"),
            if at_top.is_empty() { "to" } else { "under `gateways` in" },
            config::FILE_NAME,
        );
        Some(Self { advice, lines })
    }
}

/// A DNS label made from the gateway's name.
fn free_name(gateway: &str, taken: &mut HashSet<String>) -> String {
    const LONGEST: usize = 40;
    let own = gateway.rsplit('/').next().filter(|own| !own.is_empty()).unwrap_or("default");
    let own = String::from_iter(own.replace('.', "-").chars().take(LONGEST));
    let own = own.trim_end_matches('-');
    let mut name = own.to_owned();
    for number in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{own}-{number}");
    }
    name
}

fn scalar(text: &str) -> String {
    let mut written = String::new();
    emit::string(&mut written, text);
    written
}
