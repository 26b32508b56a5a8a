//! Prometheus Operator's ServiceMonitor and PodMonitor.

use super::model::*;
use super::review::distinct_values;
use super::selector::LOOSE_SELECTOR;
use super::syntax::{Syntax, pattern};

pub const SERVICE_MONITOR: Schema = with_spec!(
    object! {
        ..MONITOR,
        "endpoints": list(&object! {
            ..ENDPOINT,
            ..PROXY,
            "bearerTokenFile": TEXT,
            "tlsConfig": object! { ..TLS, "caFile": TEXT, "certFile": TEXT, "keyFile": TEXT },
        })
        .required(),
        "targetLabels": TEXTS,
        "serviceDiscoveryRole": word(&["Endpoints", "EndpointSlice"]),
    }
    .required()
);

pub const POD_MONITOR: Schema = with_spec!(
    object! {
        ..MONITOR,
        "podMetricsEndpoints": list(&object! { ..ENDPOINT, ..PROXY, "portNumber": PORT, "tlsConfig": object! { ..TLS, } }),
    }
    .required()
);

const MONITOR: Fields = &[
    ("selector", LOOSE_SELECTOR.required()),
    ("selectorMechanism", word(&["RelabelConfig", "RoleSelector"])),
    ("namespaceSelector", object! { "any": BOOL, "matchNames": TEXTS }),
    ("jobLabel", TEXT),
    ("podTargetLabels", TEXTS),
    ("attachMetadata", object! { "node": BOOL }),
    ("scrapeClass", TEXT.not_empty()),
    ("scrapeProtocols", list(&SCRAPE_PROTOCOL).checked(&[distinct_values])),
    ("fallbackScrapeProtocol", SCRAPE_PROTOCOL),
    ("bodySizeLimit", text(&BYTES)),
    ("sampleLimit", COUNT),
    ("targetLimit", COUNT),
    ("labelLimit", COUNT),
    ("labelNameLengthLimit", COUNT),
    ("labelValueLengthLimit", COUNT),
    ("keepDroppedTargets", COUNT),
    ("scrapeClassicHistograms", BOOL),
    ("scrapeNativeHistograms", BOOL),
    ("convertClassicHistogramsToNHCB", BOOL),
    ("nativeHistogramBucketLimit", COUNT),
    ("nativeHistogramMinBucketFactor", number_or_text(&INT64, &text(&QUANTITY))),
];

const ENDPOINT: Fields = &[
    ("port", TEXT),
    ("path", TEXT),
    ("interval", text(&DURATION)),
    ("targetPort", number_or_text(&INT64, &TEXT)),
    ("scheme", word(&["http", "https", "HTTP", "HTTPS"])),
    ("params", map(None, &TEXTS)),
    ("scrapeTimeout", text(&DURATION)),
    ("relabelings", RELABELINGS),
    ("metricRelabelings", RELABELINGS),
    ("honorLabels", BOOL),
    ("honorTimestamps", BOOL),
    ("trackTimestampsStaleness", BOOL),
    ("filterRunning", BOOL),
    ("followRedirects", BOOL),
    ("enableHttp2", BOOL),
    ("authorization", object! { "type": TEXT, "credentials": KEY }),
    ("basicAuth", object! { "username": KEY, "password": KEY }),
    ("bearerTokenSecret", KEY),
    ("oauth2", OAUTH2),
];

const OAUTH2: Schema = object! {
    ..PROXY,
    "clientId": SOURCE.required(),
    "clientSecret": KEY.required(),
    "tokenUrl": text(&TOKEN_URL).required(),
    "scopes": TEXTS,
    "endpointParams": map(None, &TEXT),
    "tlsConfig": object! { ..TLS, },
};

const PROXY: Fields = &[
    ("proxyUrl", text(&PROXY_URL)),
    ("noProxy", TEXT),
    ("proxyFromEnvironment", BOOL),
    ("proxyConnectHeader", map(None, &list(&KEY))),
];

const TLS: Fields = &[
    ("ca", SOURCE),
    ("cert", SOURCE),
    ("keySecret", KEY),
    ("serverName", TEXT),
    ("insecureSkipVerify", BOOL),
    ("minVersion", TLS_VERSION),
    ("maxVersion", TLS_VERSION),
];

const RELABELINGS: Schema = list(&object! {
    "action": word(&[
        "replace", "keep", "drop", "keepequal", "dropequal", "hashmod", "labelmap", "labeldrop", "labelkeep",
        "lowercase", "uppercase", "Replace", "Keep", "Drop", "KeepEqual", "DropEqual", "HashMod", "LabelMap",
        "LabelDrop", "LabelKeep", "Lowercase", "Uppercase",
    ]),
    "sourceLabels": TEXTS,
    "targetLabel": TEXT,
    "regex": TEXT,
    "replacement": TEXT,
    "separator": TEXT,
    "modulus": COUNT,
});

/// One key of a Secret or a ConfigMap.
const KEY: Schema = object! { "name": TEXT, "key": TEXT.required(), "optional": BOOL }.closed();
const SOURCE: Schema = object! { "secret": KEY, "configMap": KEY };
const COUNT: Schema = number(0, i64::MAX);
const TLS_VERSION: Schema = word(&["TLS10", "TLS11", "TLS12", "TLS13"]);
const SCRAPE_PROTOCOL: Schema = word(&[
    "PrometheusProto",
    "PrometheusText0.0.4",
    "PrometheusText1.0.0",
    "OpenMetricsText0.0.1",
    "OpenMetricsText1.0.0",
]);

const DURATION: Syntax = pattern!(
    "a duration such as `30s` or `1m30s`",
    r"^(0|(\d+y)?(\d+w)?(\d+d)?(\d+h)?(\d+m)?(\d+s)?(\d+ms)?)$"
)
.mended_by(|text| format!("{text}s"));
const BYTES: Syntax = pattern!("a size such as `10MB`", r"(^0|\d([KMGTPE]i?)?B)$");
const QUANTITY: Syntax = pattern!(
    "a number in quotes, such as `\"1.1\"`",
    r"^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i?|[numk]|[eE][+-]?(\d+\.?\d*|\.\d+))?$"
);
const TOKEN_URL: Syntax = pattern!("a URL that starts with `https://` or `http://`", "^https?://.+$");
const PROXY_URL: Syntax =
    pattern!("a URL that starts with `http://`, `https://` or `socks5://`", "^(https?|socks5)://.+$");
