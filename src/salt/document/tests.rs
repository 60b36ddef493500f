use super::*;

fn value(yaml: &str) -> Value {
    Document::read(yaml.as_bytes(), Loader::Salt).unwrap().get("a").unwrap().0.clone()
}

fn fault(yaml: &str, loader: Loader) -> Option<(usize, String)> {
    Document::read(yaml.as_bytes(), loader).err().map(|fault| (fault.line, fault.cause.to_string()))
}

#[test]
fn scalars_have_the_types_of_yaml_1_1_as_salt_bends_it() {
    for (written, printed) in [
        ("off", "False"),
        ("y", "y"),
        ("", "None"),
        ("0755", "755"),
        ("-0755", "-493"),
        ("089", "089"),
        ("0x1F", "31"),
        ("0o17", "0o17"),
        ("1_000", "1000"),
        ("12:30", "750"),
        ("12:60", "12:60"),
        ("3006.10", "3006.1"),
        ("1e3", "1e3"),
        ("1.0e+3", "1000.0"),
        ("10.0.0.1", "10.0.0.1"),
        ("2026-13-45", "2026-13-45"),
        ("'010'", "010"),
        ("!!str 010", "010"),
        ("!!int '010'", "10"),
    ] {
        assert_eq!(value(&format!("a: {written}")).printed().unwrap(), printed, "{written}");
    }
}

#[test]
fn merge_keys_may_repeat_and_the_maps_own_keys_win() {
    let anchors = "x: &x {a: 1, b: 1}\ny: &y {c: 2}\n";
    assert_eq!(value(&format!("{anchors}<<: *x\n<<: *y\n")), Value::Integer(1));
    assert_eq!(value(&format!("{anchors}a: 3\n<<: [*y, *x]\n")), Value::Integer(3));
    assert_eq!(value("<<: {a: !unknown 1}\na: 2"), Value::Integer(2));
}

#[test]
fn what_salt_refuses_is_named_with_its_line_and_without_its_value() {
    for (yaml, line, cause) in [
        ("a: 1\nmaster: {{ hunter2 }}\n", 2, "template"),
        ("a: 1\npass: !hunter2\n", 2, "a tag"),
        ("pass: *hunter2\n", 1, "an alias"),
        ("a:\n  b: !!python/tuple [12, 4]\n", 2, "a tag"),
        ("a:\n  b: 1\n  'b': 2\n", 3, "duplicate"),
        ("a: {1: x, yes: y}\n", 1, "duplicate"),
        ("x: &x {a: 1}\ny: &y {a: 2}\n<<: *x\n<<: *y\n", 4, "duplicate"),
        ("a: &x 1\nb: &x 2\n", 2, "earlier one"),
        ("<<: [1]\n", 1, "takes a map"),
        ("a: =\n", 1, "without quotes"),
        ("a: 0x_\n", 1, "an integer"),
        ("a: 1\n---\nb: 2\n", 2, "second document"),
        ("a:\n\tb: 1\n", 2, "cannot start any token"),
        ("a: 1\nb: \u{1b}\n", 2, "control characters"),
        ("a: 1\nb:\u{a0}2\nc: 3\n", 2, "non-breaking"),
        ("a:\u{a0}1\nb: 2\n", 1, "non-breaking"),
        ("```yaml\na: 1\n```\n", 1, "Markdown fence"),
        ("- a\n", 1, "not a map"),
    ] {
        let (found_line, found_cause) = fault(yaml, Loader::Salt).expect(yaml);
        assert!(found_line == line && found_cause.contains(cause), "{yaml}: {found_line}: {found_cause}");
        assert!(!found_cause.contains("hunter2"));
    }
}

#[test]
fn the_grains_file_has_a_loader_of_its_own() {
    for (yaml, loads_as_configuration, loads_as_grains) in [
        ("a: 1\na: 2\n", false, true),
        ("a: 2026-02-29\n", true, false),
        ("a: 2028-02-29 23:59:59.5 +01:00\n", true, true),
        ("a:\tb\n", true, false),
        ("é: 'b\tc' #\td\n", true, true),
        ("a: !!python/unicode b\n", true, false),
    ] {
        let loads = [Loader::Salt, Loader::Plain].map(|loader| fault(yaml, loader).is_none());
        assert_eq!(loads, [loads_as_configuration, loads_as_grains], "{yaml}");
    }
}

#[test]
fn aliases_depth_and_the_number_of_settings_have_limits() {
    let doubling: String = (1..40).map(|level| format!("a{level}: &{level} [*{0}, *{0}]\n", level - 1)).collect();
    for (yaml, cause) in [
        (format!("a: &0 x\n{doubling}"), "aliases expand past"),
        ("a: &a [*a]".into(), "contains it"),
        (format!("a: {}", "[".repeat(1_000_000)), "200 levels"),
        ((0..=100_000).map(|number| format!("{number}:\n")).collect(), "100000 settings"),
    ] {
        assert!(fault(&yaml, Loader::Salt).unwrap().1.contains(cause), "{cause}");
    }
}

#[test]
fn no_damaged_text_makes_the_reader_panic_or_name_a_line_that_is_not_there() {
    let mut random = fastrand::Rng::with_seed(5);
    let pieces = [
        "a", "é", "0", "7", "x", "_", ".", "-", "- ", ":", ": ", " ", "\t", "\n", "\n  ", "\r\n", "[", "]", "{", "}",
        ",", "&a ", "*a", "<<: ", "!", "!!int ", "!!float ", "'", "\"", "\\", "|", ">", "#", "? ", "---", "%",
        "2026-01-",
    ];
    for _ in 0..20_000 {
        let yaml: String = (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
        let loader = if random.bool() { Loader::Salt } else { Loader::Plain };
        // libyaml ends an unfinished last line, so the end of the text may be on the line after it.
        assert!(fault(&yaml, loader).is_none_or(|(line, _)| line <= yaml.matches('\n').count() + 2), "{yaml:?}");
    }
}
