//! Takes passwords out of text before anyone sees it.

use crate::base::network::Url;

/// A shorter password would blank out ordinary words, and so give itself away.
const SHORTEST: usize = 4;

#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.0.push(secret.into());
        }
    }

    pub fn add_password_of(&mut self, url: &str) {
        let Some(url) = Url::parse(url) else { return };
        url.login().inspect(|login| self.add(&login.password));
        url.user_info.as_deref().and_then(|login| login.split_once(':')).inspect(|(_, escaped)| self.add(escaped));
    }

    /// Tools repeat addresses with their logins, and sometimes a password by itself.
    pub fn hide(&self, text: &str) -> String {
        let is_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() || "-_/".contains(c));
        self.0.iter().fold(without_logins(text), |text, secret| {
            let (mut hidden, mut shown_to) = (String::new(), 0);
            for (at, _) in text.match_indices(secret) {
                let end = at + secret.len();
                // A password such as `salt` must not blank out part of `salt-minion`.
                if !is_word(text[..at].chars().next_back()) && !is_word(text[end..].chars().next()) {
                    hidden += &text[shown_to..at];
                    hidden += "***";
                    shown_to = end;
                }
            }
            hidden + &text[shown_to..]
        })
    }
}

/// Blanks the user and the password of every address in `text`. A user's name alone may be a token.
pub fn without_logins(text: &str) -> String {
    let mut pieces = text.split("://");
    let start = pieces.next().unwrap_or_default().to_string();
    pieces.fold(start, |hidden, piece| {
        let authority = piece.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        authority
            .rfind('@')
            .map_or_else(|| format!("{hidden}://{piece}"), |at| format!("{hidden}://***{}", &piece[at..]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_hidden_within_an_address_and_by_itself() {
        let mut secrets = Secrets::default();
        secrets.add_password_of("http://me:s%40lt@proxy:3128");
        let text = "via http://me:s%40lt@proxy/ and https://token@git/a@b: 's@lt' refused, s@lt-minion";
        assert_eq!(secrets.hide(text), "via http://***@proxy/ and https://***@git/a@b: '***' refused, s@lt-minion");
    }
}
