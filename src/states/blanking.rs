//! Takes the values of a minion's pillar out of what Salt says about its states.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::base::secret::Secret;

const BLANK: &str = "***";

/// A shorter value is blanked only where it stands as a word, or little would be left to read.
const SHORTEST_WITHIN_WORDS: usize = 4;

/// What some releases of Salt 3008 give in place of a value.
const SALTS_MASK: &str = "**********";

/// `None` if the values are not known, so that any text may hold one.
pub struct PillarValues(Option<Secret<BTreeSet<String>>>);

impl PillarValues {
    pub fn of(pillar: Option<&Value>) -> Self {
        let Some(Value::Object(pillar)) = pillar else { return Self(None) };
        let mut values = BTreeSet::new();
        // Under that key Salt keeps its own messages about pillar.
        pillar.iter().filter(|(key, _)| *key != "_errors").for_each(|(_, value)| collect(value, &mut values));
        Self((!values.contains(SALTS_MASK)).then(|| Secret::new(values)))
    }

    /// For the words with which `salt-call` fails to start. If it could not tell us pillar, it has none to quote.
    pub fn blank_known(&self, text: &str) -> String {
        if self.0.is_some() { self.blank(text) } else { text.into() }
    }

    pub fn blank(&self, text: &str) -> String {
        let Some(values) = &self.0 else { return BLANK.into() };
        let is_word = |sign: Option<char>| sign.is_some_and(char::is_alphanumeric);
        // Values may overlap, so all are marked before any is taken out.
        let mut is_secret = vec![false; text.len()];
        for value in values.expose().iter().filter(|value| text.contains(*value)) {
            for (start, _) in text.char_indices().filter(|(start, _)| text[*start..].starts_with(value)) {
                let end = start + value.len();
                let is_within_word = is_word(text[..start].chars().next_back()) || is_word(text[end..].chars().next());
                if value.len() >= SHORTEST_WITHIN_WORDS || !is_within_word {
                    is_secret[start..end].fill(true);
                }
            }
        }
        let mut blanked = String::new();
        for (at, sign) in text.char_indices() {
            if !is_secret[at] {
                blanked.push(sign);
            } else if at == 0 || !is_secret[at - 1] {
                blanked += BLANK;
            }
        }
        blanked
    }
}

fn collect(value: &Value, values: &mut BTreeSet<String>) {
    match value {
        Value::Object(map) => map.values().for_each(|value| collect(value, values)),
        Value::Array(items) => items.iter().for_each(|value| collect(value, values)),
        Value::Number(number) => _ = values.insert(number.to_string()),
        // A message may quote one line of a value, and may quote it as Python or JSON would write it.
        Value::String(text) => {
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                let escaped = line.replace('\\', "\\\\").replace('\t', "\\t");
                values.extend([line.into(), escaped.replace('\'', "\\'"), escaped.replace('"', "\\\""), escaped]);
            }
        }
        Value::Bool(_) | Value::Null => (),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_go_wherever_they_stand_and_however_python_quotes_them() {
        let pillar =
            json!({"a": {"b": ["s3cret", 4711]}, "key": "one's\\ \n two\"x", "pin": "on", "_errors": ["failed"]});
        let values = PillarValues::of(Some(&pillar));
        let text = r#"/srv/xs3cret4711/a failed on 'one\'s\\ \n two"x', not only"#;
        assert_eq!(values.blank(text), r"/srv/x***/a failed *** '*** \n ***', not only");
    }

    #[test]
    fn nothing_is_shown_while_the_values_are_unknown() {
        for pillar in [None, Some(json!("an error")), Some(json!({"password": SALTS_MASK}))] {
            assert_eq!(PillarValues::of(pillar.as_ref()).blank("/srv/s3cret"), BLANK);
        }
    }

    #[test]
    fn no_part_of_overlapping_values_is_left() {
        let mut random = fastrand::Rng::with_seed(25);
        for _ in 0..2000 {
            let mut word = || (0..random.usize(4..8)).map(|_| random.choice(['a', 'b', 'é']).unwrap()).collect();
            let words: [String; 3] = [word(), word(), word()];
            let text = format!("<{}{}{}>", words[0], words[2], words[1]);
            assert_eq!(PillarValues::of(Some(&json!({"words": words}))).blank(&text), "<***>", "{text}");
        }
    }
}
