//! Whatever a template does, it gives a value or an error, and within the limits it means what minijinja means.

use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};
use serde_json::json;

use super::grammar::{self, VALUES};
use crate::support::*;

fn component(template: &str) -> String {
    format!("{{ports: 80, annotations: {{a: {}}}}}", json!(template))
}

fn spec(template: &str) -> String {
    format!("values: {}\ncomponents:\n  web: {}\n", VALUES.replace('\n', ""), component(template))
}

/// The text that the template gives, or the code of its error, for a caller of the library.
fn evaluate(template: &str) -> Result<String, String> {
    let rendered = render::to_yaml("spec.yaml", &spec(template), None);
    match rendered.yaml() {
        Some(yaml) => Ok(documents(yaml)[0]["metadata"]["annotations"]["a"].as_str().unwrap().to_owned()),
        None => Err(rendered.diagnostics()[0].code().to_owned()),
    }
}

/// Whether the template is refused for what minijinja lets through.
fn mixes_text_and_number(template: &str) -> bool {
    let rendered = render::to_yaml("spec.yaml", &spec(template), None);
    rendered.diagnostics().iter().any(|found| found.message().contains("convert the text with `| int`"))
}

/// minijinja's own evaluator, with the ways of printing that docs/templates.md describes.
fn minijinja() -> Environment<'static> {
    fn text(value: &Value) -> Result<String, Error> {
        if value.as_object().is_some() || value.is_none() || value.is_undefined() {
            return Err(ErrorKind::InvalidOperation.into());
        }
        Ok(bool::try_from(value.clone()).map_or_else(|_| value.to_string(), |flag| flag.to_string()))
    }
    fn data(json: &serde_json::Value) -> Value {
        match json {
            serde_json::Value::Null => Value::from(()),
            serde_json::Value::Bool(flag) => Value::from(*flag),
            serde_json::Value::Number(number) => Value::from(number.as_i64()),
            serde_json::Value::String(text) => Value::from(text.as_str()),
            serde_json::Value::Array(items) => items.iter().map(data).collect(),
            serde_json::Value::Object(map) => {
                Value::from_pairs(map.iter().map(|(key, value)| (key.as_str(), data(value))))
            }
        }
    }
    let defined = |value: &Value| {
        if value.is_undefined() { Err(Error::from(ErrorKind::UndefinedError)) } else { Ok(()) }
    };
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_formatter(
        |out, _, value| if value.is_undefined() { Ok(()) } else { Ok(out.write_str(&text(value)?)?) },
    );
    engine.add_filter("string", text);
    engine.add_filter("join", move |items: &Value, separator: Option<&str>| {
        defined(items)?;
        let texts: Result<Vec<_>, Error> = items.try_iter()?.map(|item| text(&item)).collect();
        texts.map(|texts| texts.join(separator.unwrap_or_default()))
    });
    engine.add_test("none", move |value: &Value| defined(value).map(|()| value.is_none()));
    engine.add_global("values", data(&serde_json::from_str(VALUES).unwrap()));
    engine.add_global("name", "web");
    engine.add_global("component", "web");
    engine
}

#[test]
fn random_templates_mean_what_they_mean_to_minijinja() {
    let (mut rng, engine, count) = (seeded(), minijinja(), case_count(1500));
    let (mut with_value, mut differences) = (0, Vec::new());
    for _ in 0..count {
        let template = grammar::tame(&mut rng);
        let (ours, theirs) = (evaluate(&template), engine.render_str(&template, ()));
        with_value += usize::from(ours.is_ok());
        if ours.as_ref().ok() != theirs.as_ref().ok() && !mixes_text_and_number(&template) {
            differences.push(format!("{template}\n  render: {ours:?}\n  minijinja: {theirs:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(with_value > count / 2, "only {with_value} of {count} templates gave a value");
}

#[test]
fn text_is_not_compared_or_multiplied_with_a_number() {
    for expression in [
        "'1.29' >= 1.30",
        "3 < values.text",
        "1 < 2 < values.text",
        "'1.29' == 1.29",
        "values.port != '8080'",
        "'8080' in [values.port]",
        "80 not in {'80': 1}",
        "80 is in({'80': 1})",
        "'80' is in([80])",
        "'1.29' | split('.') | list >= [1, 30]",
        "[[1, '2']] == [[1, 2]]",
        "values.text * 2",
        "2 * '0.5'",
        "'a' is gt(1)",
        "'1' is eq(1)",
        "['1.5', 2] | min",
        "[1, none, 'a'] | max",
        "[2, '1'] | sort | first",
        "[[1, 'a'], [0, 0], [1, 2]] | sort | length",
        "[{'a': 1}, {'a': '2'}] | sort(attribute='a') | length",
        "[{'a': 1, 'b': [1]}, {'a': 1, 'b': ['2']}] | sort(attribute='a, b.0') | length",
        "[{'a': 1}, {'a': '1'}] | groupby('a') | length",
        "{'a': 1, 'b': '2'} | dictsort(by='value') | length",
        "[['1', 2]] | map('max') | first",
        "values.list | select('gt', 1) | list | length",
        "values.rows | rejectattr('k', '<=', 1) | list | length",
    ] {
        assert!(mixes_text_and_number(&format!("{{{{ {expression} }}}}")), "{expression}");
    }
    for (expression, result) in [
        ("'1.29' | float >= 1.30", "false"),
        ("'1.9' | split('.') | map('int') | list >= [1, 30]", "false"),
        ("'1.30' | split('.') | map('int') | list >= [1, 30]", "true"),
        ("values.text == 3", "false"),
        ("3 in ['auto', 3]", "true"),
        ("'-' * 3", "---"),
        ("([name] * 2) | join", "webweb"),
        ("values.map | items | sort | first | first", "a"),
        ("values.map | dictsort | length", "3"),
    ] {
        assert_eq!(evaluate(&format!("{{{{ {expression} }}}}")).as_deref(), Ok(result), "{expression}");
    }
}

#[test]
fn a_loop_knows_the_items_beside_the_current_one() {
    let template = "{% for x in [1, 2, 0, 3] if x %}\
        {{ loop.previtem | default('^') }}{{ x }}{{ loop.nextitem | default('$') }};{% endfor %}";
    assert_eq!(evaluate(template).as_deref(), Ok("^12;123;23$;"));
}

#[test]
fn random_hostile_templates_give_a_value_or_an_error_within_1_gb() {
    let (mut rng, mut codes) = (seeded(), std::collections::BTreeSet::new());
    // Few enough to a spec that its own budget does not run out first.
    for _ in 0..case_count(400) / 10 {
        let mut spec = spec("");
        for index in 0..10 {
            let template = grammar::hostile(&mut rng);
            spec += &format!("  c{index}: {}\n", component(&template));
        }
        let run =
            Scratch::with(&[("spec.yaml", &spec)]).shell("ulimit -v 1000000; render check spec.yaml -o json");
        assert!(matches!(run.code, 0 | 1) && !run.stderr.contains("panicked"), "{}\n{spec}", run.stderr);
        codes.extend(run.lines().iter().map(|line| line["code"].as_str().unwrap().to_owned()));
    }
    assert!(codes.contains("limit-exceeded") && codes.contains("template-failed"), "{codes:?}");
    assert!(!codes.contains("template-syntax"));
}

#[test]
fn what_makes_minijinja_panic_fails_the_template() {
    for template in [
        "{% for a in [1] %}{{ loop.cycle() }}{% endfor %}",
        "{{ '%(é'|format() }}",
        "{{ '%.70000e'|format(1.0) }}",
        "{{ '%.70000f'|format(1) }}",
        "{{ ['%(é']|map('format')|list }}",
    ] {
        assert_eq!(evaluate(template), Err("template-failed".into()), "{template}");
        let said = pipe(&["-"], spec(template)).fails(1);
        assert!(said.starts_with("error[template-failed]"), "{said}");
    }
}

#[test]
fn growth_of_any_kind_meets_a_limit() {
    let repeated = |step: &str, times, end| {
        format!("{{% set a = [1, 1] %}}{}{end}", format!("{{% set a = {step} %}}").repeat(times))
    };
    for template in [
        &repeated("a + a", 60, "{{ a|length }}"),
        &repeated("[a, a]", 40, "{{ a == [a] }}"),
        &repeated("a|chain(a)", 60, "{{ a|last }}"),
        &repeated("{'a': a, 'b': a}", 40, "{{ a|tojson }}"),
        &repeated("[[[[[[[[[[a]]]]]]]]]]", 30, ""),
        "{{ [[1]] | tojson(indent=2000000000) }}",
        "{{ [[[1]]] | map('tojson', 2000000000) }}",
        "{{ [1] * 99999999 == [1] * 99999999 }}",
        "{{ ([1] * 99999999) | upper }}",
        "{{ ('%(a)s' * 9000) | format(a='x' * 900000) }}",
        "{{ ('a' * 900000) | trim('b' * 900000 ~ 'a') }}",
        "{{ (['a' * 2000] * 9000) | sum(start='') }}",
        "{{ (['a' * 900000] + ['b'] * 9000) | min }}",
        "{{ [{'a': 'x' * 900000}] | sort(attribute='a,' * 9000) }}",
        "{{ 'a' | map(*['map'] * 9000) }}",
        "{% for a in range(9999) %}{{ range(100000)[99998:] | first }}{% endfor %}",
        "{% for a in ['x'] recursive %}{{ loop([a ~ a]) }}{% endfor %}",
        &format!("{{% for a in [1] recursive %}}{{{{ loop([1]){} }}}}{{% endfor %}}", "|trim".repeat(400)),
    ] {
        assert_eq!(evaluate(template), Err("limit-exceeded".into()), "{template}");
    }
}

#[test]
fn work_that_is_hidden_or_that_fails_counts_towards_the_spec() {
    let hidden = "{% for a in range(9) %}{{ range(100000)[99998:]|first }}{% endfor %}{{ index }}";
    let per_pod = format!("defaults: {{perPod: {{count: 10000}}}}\n{}", spec(hidden));
    assert!(pipe(&["-"], per_pod).fails(1).contains("256 MiB"));
    let failing = "ports: '{% for a in range(9000) %}{% endfor %}{{ name // 0 }}'";
    assert!(pipe(&["-"], super::components(5000, failing)).fails(1).contains("256 MiB"));
}

#[test]
fn large_values_are_cheap_to_look_into() {
    let list: Vec<_> = (0..20_000).map(|index| format!("c{index}")).collect();
    let map: serde_json::Map<_, _> = list.iter().map(|key| (key.clone(), json!(1))).collect();
    let template = "{{ values.map[name] }}{{ values.list|default([])|length }}{{ values.list[:2]|last }}{{ name in values.map }}";
    let components = super::components(2000, &format!("ports: 80, labels: {{a: \"{template}\"}}"));
    let found = services(&format!("values: {}\n{components}", json!({"list": list, "map": map})), &[]);
    assert_eq!(found[1999]["metadata"]["labels"]["a"], "120000c1true");
}

#[test]
fn concatenation_keeps_the_precedence_of_its_operands() {
    for (template, expected) in [
        ("{{ 2 * -1 ~ 'a' }}", "-2a"),
        ("{{ 'x' ~ values.if }}", "xx"),
        ("{{ 'x' ~ -1 * 2 ~ true ~ (1 > 2) }}", "x-2truefalse"),
        ("{{ 'x' ~ values.list is not none }}", "xtrue"),
    ] {
        assert_eq!(evaluate(template).as_deref(), Ok(expected), "{template}");
    }
    assert_eq!(evaluate("{{ 'x' ~ none }}"), Err("template-failed".into()));
}

#[test]
fn a_template_that_reads_its_component_anywhere_is_evaluated_for_each() {
    for template in [
        "{{ name[:2] }}",
        "{% set name = name|lower %}{{ name }}",
        "{% filter replace('x', name) %}x{% endfilter %}",
        "{% with name = name %}{{ name }}{% endwith %}",
    ] {
        let found =
            services(&super::components(2, &format!("ports: 80, labels: {{a: \"{template}\"}}")), &[]);
        let labels: Vec<_> = found.iter().map(|service| &service["metadata"]["labels"]["a"]).collect();
        assert_eq!(labels, ["c0", "c1"], "{template}");
    }
}

#[test]
fn an_undefined_name_gets_help_that_fits() {
    for (template, words) in [
        ("{{ values.office }}", "`--set office=…`"),
        ("{{ values['office'] }}", "`--set office=…`"),
        ("{{ values.db.host|upper }}", "`--set db.host=…`"),
        ("{{ values.office.floor }}", "`--set office=…`"),
        ("{{ values.office|sort }}", "`--set office=…`"),
        ("{{ values.db.host|default('a') ~ values.office }}", "`--set office=…`"),
        ("{{ [values.office, values.db.host|default('a')] }}", "`--set office=…`"),
        ("{{ values.ofice }}", "did you mean `office`?"),
        ("{{ office }}", "write `values.office`"),
    ] {
        let spec = format!(
            "values:\n  office:\n  offices: 2\n  db:\n    host:\ncomponents:\n  web: {}\n",
            component(template)
        );
        let said = pipe(&["-"], spec).fails(1);
        assert!(said.starts_with("error[template-undefined]") && said.contains(words), "{template}: {said}");
    }
}

#[test]
fn a_map_from_values_loses_its_blank_keys_but_not_a_blank_protection() {
    let spec =
        "values:\n  apps:\n    web: {ports: 80, note: }\n    unused:\ncomponents: '{{ values.apps }}'\n";
    assert_eq!(services(spec, &[]).len(), 1);
    for template in ["values.web", "dict(values.web, ports=81)", "values.web|chain({'ports': 81})"] {
        let spec = format!(
            "values:\n  web: {{ports: 80, expose: public, allow: }}\ncomponents:\n  web: \"{{{{ {template} }}}}\"\n"
        );
        assert!(pipe(&["-"], spec).fails(1).starts_with("error[allow-empty]"), "{template}");
    }
}

#[test]
fn many_distinct_templates_take_little_memory() {
    let labels =
        |index| ["a", "b", "c", "d"].map(|key| format!("{key}: '{{{{ name }}}}-{key}{index}'")).join(", ");
    let lines: String = (0..20_000)
        .map(|index| format!("  c{index}: {{ports: 80, labels: {{{}}}}}\n", labels(index)))
        .collect();
    let scratch = Scratch::with(&[("spec.yaml", &format!("components:\n{lines}"))]);
    assert!(
        scratch
            .shell("ulimit -v 550000; export RAYON_NUM_THREADS=2; render spec.yaml")
            .ok()
            .contains("d: c19999-d19999")
    );
}
