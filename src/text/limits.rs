//! Every limit on input, and the budget that holds one spec to its share of work.

use std::sync::atomic::{AtomicUsize, Ordering};

const MIB: usize = 1 << 20;

/// Bytes in one input file. Spans are 32 bits wide and rely on this.
pub const FILE_BYTES: usize = 64 * MIB;
/// Bytes in one message from an editor: a file at its limit, with room for JSON's escapes.
pub const MESSAGE_BYTES: usize = 2 * FILE_BYTES;
/// Bytes in a text that is searched in full for addresses. A larger one is a dashboard or a program, and only its
/// lines with `.svc` are.
pub const SETTINGS_BYTES: usize = 64 << 10;
/// Keys, values and collections in one file.
pub const FILE_NODES: usize = 8_000_000;
/// Collections inside one another, in YAML and in a template's result.
pub const NESTING: usize = 128;
/// Bytes that the aliases of one file stand for.
pub const ALIAS_BYTES: usize = 64 * MIB;
/// What a YAML node weighs beside its text, so that empty nodes are not free.
pub const NODE_BYTES: usize = 16;
/// Words, operators and brackets in the tags of one template.
pub const TEMPLATE_TOKENS: usize = 1000;
/// Steps in one evaluation of a template: statements, expressions, and items that filters pass over.
pub const TEMPLATE_STEPS: usize = 50_000;
/// Bytes that one evaluation of a template reads and builds. Slow operations count theirs several times.
pub const TEMPLATE_DATA_BYTES: usize = 32 * MIB;
/// Bytes in one template's result.
pub const TEMPLATE_RESULT_BYTES: usize = MIB;
/// Times that `include` is followed for one spec. A file counts once for each way to it.
pub const INCLUDES: usize = 100;
/// Environments that one extends, directly or not.
pub const EXTENDS: usize = 32;
/// Ports in one range.
pub const PORT_RANGE: usize = 1000;
/// Services from one `perPod` component.
pub const PER_POD: usize = 10_000;
/// Hosts and paths in the routes of one component.
pub const ROUTES: usize = 1000;
/// Ways in of one run: each path on each host through each gateway.
pub const WAYS_IN: usize = 1_000_000;
/// Objects that the look-ups of one run try. Only selectors that each take very many objects come near it.
pub const GRAPH_STEPS: usize = 20_000_000;
/// Flux Kustomizations, Applications and ApplicationSets in all the clusters of one repository.
pub const APPS: usize = 100_000;
/// Times that the text of one app is deployed below one root. A chain of apps can double that at each level.
pub const APP_REPEATS: usize = 1000;
/// Apps that deploy one another.
pub const APP_DEPTH: usize = 64;
/// Groups of specs that one more spec is tried in, to find those that it shares a cluster with.
pub const RIVALS: usize = 64;
/// Services from one spec, over all the environments of a run.
pub const SERVICES: usize = 250_000;
/// Bytes of Services and of template work from one spec, over all the environments of a run.
pub const WORK_BYTES: usize = 256 * MIB;
/// Problems on one Service. Each is looked up in the Service's text, so many would cost their square.
pub const PROBLEMS_PER_SERVICE: usize = 200;
/// Times that a spec's errors come again in further environments. Past it, the rest would only repeat them.
pub const REPEATED_ERRORS: usize = 10_000;
/// Diagnostics printed for people. The machine formats list them all.
pub const DIAGNOSTICS_SHOWN: usize = 100;

/// Bytes in the files of one chart and its dependencies. Each file counts a block of the disk more.
pub const CHART_BYTES: usize = 128 * MIB;
/// Charts inside one another.
pub const CHART_DEPTH: usize = 16;
/// Seconds for one call of `helm template`.
pub const HELM_SECONDS: u64 = 30;
/// Bytes of memory for one.
pub const HELM_MEMORY_BYTES: usize = 1024 * MIB;
/// Bytes that it prints.
pub const HELM_OUTPUT_BYTES: usize = 32 * MIB;
/// Values that are tried, to find the one that gives a rendered field. Each takes up to two calls.
pub const VALUES_TRIED: usize = 4;
/// Bytes of rendered charts in the cache.
pub const RENDERED_CACHE_BYTES: usize = 256 * MIB;
/// Bytes of fetched charts and bases in the cache.
pub const FETCHED_CACHE_BYTES: usize = 2048 * MIB;
/// Seconds for fetching one of them.
pub const FETCH_SECONDS: u64 = 300;

/// Batches of fixes that `check --fix` tries. Each takes a check of the inputs, and usually one or two are enough.
pub const FIX_TRIALS: usize = 200;

/// How often in one trial a fix may uncover further mistakes to fix.
pub const FIX_DEPTH: usize = 8;

/// A byte limit as the messages and docs spell it.
pub fn mebibytes(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}

/// What one spec has used so far. Defaults, templates, `perPod` and environments multiply one another, so
/// a limit on each of them alone would not bound their product.
#[derive(Default)]
pub struct Budget {
    services: AtomicUsize,
    bytes: AtomicUsize,
}

impl Budget {
    pub fn spend_services(&self, count: usize) {
        self.services.fetch_add(count, Ordering::Relaxed);
    }

    pub fn spend_bytes(&self, count: usize) {
        self.bytes.fetch_add(count, Ordering::Relaxed);
    }

    /// The Services and the bytes so far.
    pub fn spent(&self) -> (usize, usize) {
        (self.services.load(Ordering::Relaxed), self.bytes.load(Ordering::Relaxed))
    }

    /// Before work that is done a second time, and counts once.
    pub fn go_back_to(&self, (services, bytes): (usize, usize)) {
        self.services.store(services, Ordering::Relaxed);
        self.bytes.store(bytes, Ordering::Relaxed);
    }

    pub fn too_many_services(&self) -> bool {
        self.services.load(Ordering::Relaxed) > SERVICES
    }

    pub fn is_spent(&self) -> bool {
        self.too_many_services() || self.bytes.load(Ordering::Relaxed) > WORK_BYTES
    }
}
