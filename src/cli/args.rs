//! The arguments. Their doc comments are the `--help` text.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use ipnet::IpNet;

use crate::commands::CATALOG;
use crate::graph::trace::Call;
use crate::kube::names::is_http_token;
use crate::kube::{self, Version};
use crate::platform::Platform;
use crate::project::config;
use crate::project::policy::Denial;
use crate::text::Rule;

const EXAMPLES: &str = "\
Examples:
  render spec.yaml -e prod                Print the Services, for `kubectl apply --prune`
  render spec.yaml -k deploy              Write a kustomize base and overlays
  render check .                          Check specs, manifests and generated files
  render import manifests/ > spec.yaml    Start from the Services that you have

A spec is a short YAML file from which render writes Services. A dump is the output of
`kubectl get services -A -o yaml`. A build is a set of objects that is deployed together.

Exit status: 0 on success, 1 if the input has errors or a generated file is out of date,
2 if the command line is wrong or a file cannot be read or written.";

/// Write Kubernetes Services from a short YAML spec, and check the manifests that you already have
#[derive(Parser)]
#[command(name = "render", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub render: RenderArgs,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check specs, manifests and kustomize builds, and that generated files are up to date
    Check(CheckArgs),
    /// Show what a change will do to live Services; exit 1 if it would be refused or not take effect
    Diff(DiffArgs),
    /// Turn existing Services into a spec, and print it
    Import(ImportArgs),
    /// Make a Service for a workload in a file, as `kubectl expose` would
    Expose(Box<ExposeArgs>),
    /// List every Service and route, with who can reach it
    Report(ReportArgs),
    /// Follow a request to its Service, hop by hop; exit 1 unless it arrives or is redirected
    Trace(Box<TraceArgs>),
    /// Put the remote charts and kustomize bases that the inputs name into the cache; no other command connects
    Fetch(FetchArgs),
    /// Explain the code of an error or warning, with a wrong and a right example, or list all codes
    Explain {
        /// A code such as node-port-taken
        code: Option<String>,
        /// The output format; markdown with no CODE prints the whole rule reference
        #[arg(short, long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
        output: ExplainFormat,
    },
    /// Run as a language server for an editor, on stdin and stdout
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the JSON Schema of a spec
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(group = ArgGroup::new("destination").args(["write", "kustomize"]))]
pub struct RenderArgs {
    /// Spec files, folders to search for them, or - for stdin. They are checked together as one cluster
    #[arg(value_name = "SPEC")]
    pub specs: Vec<PathBuf>,
    /// The environment to render, from the spec's `environments`
    #[arg(short, long)]
    pub env: Option<String>,
    /// Output only these components; the others are still checked
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = component)]
    pub only: Vec<String>,
    /// The output format; json prints one Kubernetes List
    #[arg(short, long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub output: ManifestFormat,
    /// Write to this file instead of printing
    #[arg(short, long, value_name = "FILE")]
    pub write: Option<PathBuf>,
    /// Write kustomizations to this folder: a base and an overlay for each environment, or just one with --env
    #[arg(short, long, value_name = "DIR")]
    pub kustomize: Option<PathBuf>,
    /// With -w or -k: write nothing, show the difference, and exit 1 if there is one
    #[arg(long, requires = "destination")]
    pub check: bool,
    /// With -w or -k: also replace files that were edited, or that this command did not write
    #[arg(long, requires = "destination")]
    pub force: bool,
    /// Also check that node ports and addresses are free in this saved `kubectl get services -A -o yaml`
    #[arg(long, value_name = "DUMP")]
    pub against: Option<PathBuf>,
    #[command(flatten)]
    pub values: ValueArgs,
    #[command(flatten)]
    pub rules: RuleArgs,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Values")]
pub struct ValueArgs {
    /// Override the spec's `values` with those in a YAML file
    #[arg(long, value_name = "FILE")]
    pub values: Vec<PathBuf>,
    /// Override one of the spec's `values`; it wins over --values
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<String>,
}

fn component(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("name a component") } else { Ok(text.trim().to_owned()) }
}

fn assignment(text: &str) -> Result<String, &'static str> {
    text.split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .map(|_| text.to_owned())
        .ok_or("write it as NAME=VALUE")
}

/// An alias, so that clap takes the list for one value.
type Ranges = Vec<IpNet>;

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArgs {
    /// Exit 1 on these warnings: codes, the groups `broken`, `exposed` and `advice`, or `warnings` for all
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = |word: &str| Denial::parse(word, CATALOG))]
    pub deny: Vec<Denial>,
    /// Silence a warning; repeat it or use commas for several
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = |code: &str| CATALOG.find_warning(code))]
    pub ignore: Vec<&'static Rule>,
    /// The Kubernetes version whose rules apply, 1.30 or later [default: 1.34]
    #[arg(long, value_name = "VERSION", value_parser = Version::parse)]
    pub kube_version: Option<Version>,
    /// The cluster's range of node ports [default: 30000-32767]
    #[arg(long, value_name = "FIRST-LAST", value_parser = kube::parse_node_ports)]
    pub node_port_range: Option<RangeInclusive<i32>>,
    /// The CIDRs that cluster IPs come from, with the primary one first [default: not checked]
    #[arg(long, value_name = "A[,B]", value_parser = kube::parse_service_cidrs)]
    pub service_cidr: Option<Ranges>,
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct ManifestArgs {
    /// The platform to assume for a load balancer whose class and annotations do not show one
    #[arg(long, value_name = "NAME", value_parser = config::platform_named)]
    pub platform: Option<&'static Platform>,
    /// Say which parts of builds could not be evaluated, such as remote bases
    #[arg(short, long)]
    pub verbose: bool,
    /// Run no Helm chart
    #[arg(long)]
    pub no_helm: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum ManifestFormat {
    #[default]
    Yaml,
    Json,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Files, folders to search, or - for stdin
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The output format; json prints one object on each line
    #[arg(short, long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub output: CheckFormat,
    /// Treat all inputs as one cluster, so that names, node ports and addresses must differ across files
    #[arg(long)]
    pub together: bool,
    /// Treat the paths as the files that a commit changes, and check whatever they affect
    #[arg(long)]
    pub changed: bool,
    /// As --changed, and also fail on a broken or exposed warning that HEAD does not have
    #[arg(long)]
    pub hook: bool,
    /// Report only findings that are new since this git revision
    #[arg(long, value_name = "REV")]
    pub from: Option<String>,
    /// Fix the findings that have one right answer, in place, and report the rest
    #[arg(long)]
    pub fix: bool,
    /// Show what --fix would change, write nothing, and exit 1 if there is anything
    #[arg(long, conflicts_with = "output")]
    pub diff: bool,
    /// Check specs in this environment only [default: all]
    #[arg(short, long)]
    pub env: Option<String>,
    /// Also check that node ports and addresses are free in this saved `kubectl get services -A -o yaml`
    #[arg(long, value_name = "DUMP")]
    pub against: Option<PathBuf>,
    #[command(flatten)]
    pub values: ValueArgs,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub manifests: ManifestArgs,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum CheckFormat {
    #[default]
    Human,
    Json,
    Sarif,
    Github,
}

#[derive(Args)]
#[command(
    override_usage = "render diff [OPTIONS] <OLD> <NEW>\n       render diff [OPTIONS] --from <REV> <PATH>"
)]
pub struct DiffArgs {
    /// What is deployed now: a spec, manifests or a cluster dump, as a file, a folder, or - for stdin
    #[arg(value_name = "OLD")]
    pub first: PathBuf,
    /// What will be applied, in any of the same forms
    #[arg(value_name = "NEW", required_unless_present = "from", conflicts_with = "from")]
    pub second: Option<PathBuf>,
    /// Take a single path, and compare it as it was at this git revision with how it is now
    #[arg(long, value_name = "REV")]
    pub from: Option<String>,
    /// Compare specs in this environment
    #[arg(short, long)]
    pub env: Option<String>,
    /// The environment of OLD, to compare one environment with another [default: as --env]
    #[arg(long, value_name = "ENV", conflicts_with = "from")]
    pub old_env: Option<String>,
    /// Predict `kubectl apply --server-side` instead of a client-side apply
    #[arg(long)]
    pub server_side: bool,
    /// The output format; json prints one object on each line
    #[arg(short, long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub output: DiffFormat,
    #[command(flatten)]
    pub values: ValueArgs,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub manifests: ManifestArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum DiffFormat {
    #[default]
    Human,
    Json,
    Markdown,
}

fn named_path(text: &str) -> Result<(String, PathBuf), &'static str> {
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && !path.is_empty() => Ok((name.into(), path.into())),
        _ => Err("write it as NAME=PATH, such as dev=overlays/dev"),
    }
}

#[derive(Args)]
pub struct ImportArgs {
    /// Manifests, Helm output or a cluster dump: files, folders, or - for stdin
    #[arg(value_name = "PATH", required_unless_present = "env", conflicts_with = "env")]
    pub paths: Vec<PathBuf>,
    /// Import this overlay or these manifests as the environment NAME; repeat it for each environment
    #[arg(short, long, value_name = "NAME=PATH", value_parser = named_path)]
    pub env: Vec<(String, PathBuf)>,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub manifests: ManifestArgs,
}

#[derive(Args)]
pub struct FetchArgs {
    /// Files, or folders to search
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Also fetch what the paths named at this git revision, for `diff --from`
    #[arg(long, value_name = "REV")]
    pub from: Option<String>,
    /// Fetch again what is in the cache, so that branches and version ranges move on
    #[arg(long)]
    pub update: bool,
}

#[derive(Args)]
pub struct ReportArgs {
    /// Specs, manifests or a cluster dump: files, folders, or - for stdin
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Report on specs in this environment only [default: all]
    #[arg(short, long)]
    pub env: Option<String>,
    /// The output format; json prints one object on each line
    #[arg(short, long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub output: ReportFormat,
    #[command(flatten)]
    pub values: ValueArgs,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub manifests: ManifestArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Table,
    Json,
    Markdown,
    Html,
}

#[derive(Args)]
pub struct TraceArgs {
    /// A URL, or HOST:PORT for a connection, with /udp after it for UDP
    #[arg(value_name = "URL", value_parser = Call::parse)]
    pub call: Call,
    /// Specs, manifests or a cluster dump: files, folders, or - for stdin
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// The request's method
    #[arg(short = 'X', long, default_value = "GET", value_parser = method)]
    pub method: String,
    /// A header of the request; repeat it for several
    #[arg(short = 'H', long, value_name = "'NAME: VALUE'", value_parser = header)]
    pub header: Vec<(String, String)>,
    /// Go only through this gateway or ingress class
    #[arg(long, value_name = "GATEWAY-OR-CLASS")]
    pub via: Option<String>,
    /// Make the call from the pods of this workload, inside the cluster
    #[arg(long, value_name = "NAMESPACE/NAME")]
    pub client: Option<String>,
    /// Trace in this environment only [default: all]
    #[arg(short, long)]
    pub env: Option<String>,
    /// Trace in this cluster only [default: all]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The output format; json prints one object for each cluster and gateway
    #[arg(short, long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub output: TraceFormat,
    #[command(flatten)]
    pub values: ValueArgs,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub manifests: ManifestArgs,
}

fn method(text: &str) -> Result<String, &'static str> {
    if is_http_token(text) { Ok(text.to_ascii_uppercase()) } else { Err("write one word, such as POST") }
}

fn header(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once(':').filter(|(name, _)| is_http_token(name));
    parts.map(|(name, value)| (name.into(), value.trim().into())).ok_or("write it as 'NAME: VALUE'")
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum TraceFormat {
    #[default]
    Human,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ExplainFormat {
    #[default]
    Human,
    Markdown,
}

#[derive(Args)]
#[command(args_override_self = true)]
pub struct ExposeArgs {
    /// The one object to expose, such as deployment/web [default: all in the files]
    #[arg(value_name = "TYPE/NAME", num_args = 0..=2)]
    pub object: Vec<String>,
    /// Files or folders with the objects, or - for stdin
    #[arg(short, long, value_name = "PATH", required = true)]
    pub filename: Vec<PathBuf>,
    /// The Service's port, or several with commas [default: the object's]
    #[arg(long)]
    pub port: Option<String>,
    /// The container's port, by number or name [default: the port]
    #[arg(long, value_name = "PORT")]
    pub target_port: Option<String>,
    /// TCP, UDP or SCTP [default: the object's, else TCP]
    #[arg(long)]
    pub protocol: Option<String>,
    /// The Service's name [default: the object's]
    #[arg(long)]
    pub name: Option<String>,
    /// ClusterIP, NodePort, LoadBalancer or ExternalName
    #[arg(long = "type", value_name = "TYPE")]
    pub service_type: Option<String>,
    /// The pods' labels, as a=b,c=d [default: the object's selector]
    #[arg(long, value_name = "LABELS")]
    pub selector: Option<String>,
    /// The Service's labels, as a=b,c=d [default: the object's]
    #[arg(short, long)]
    pub labels: Option<String>,
    /// An external IP that routes to a node
    #[arg(long, value_name = "IP")]
    pub external_ip: Option<String>,
    /// The address of a LoadBalancer
    #[arg(long, value_name = "IP")]
    pub load_balancer_ip: Option<String>,
    /// ClientIP to keep each client on one pod, or None
    #[arg(long, value_name = "AFFINITY")]
    pub session_affinity: Option<String>,
    /// A cluster IP, or None for a headless Service
    #[arg(long, value_name = "IP")]
    pub cluster_ip: Option<String>,
    /// A patch to apply to the Service before it is printed
    #[arg(long, value_name = "JSON")]
    pub overrides: Option<String>,
    /// The kind of patch that --overrides is [default: merge]
    #[arg(long, value_name = "TYPE", value_parser = ["merge", "strategic", "json"])]
    pub override_type: Option<String>,
    /// The namespace [default: the object's]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub output: ManifestFormat,
    /// Accepted as in kubectl; nothing is ever sent to a cluster
    #[arg(long, value_name = "MODE", value_parser = ["client"], num_args = 0..=1, require_equals = true)]
    pub dry_run: Option<Option<String>>,
    /// Print a spec instead of a Service
    #[arg(long)]
    pub spec: bool,
    #[command(flatten)]
    pub rules: RuleArgs,
}
