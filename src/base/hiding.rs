//! Takes passwords out of text before anyone sees it.

use super::network::{Url, widest_login_end};
use super::secret::Secret;

/// A shorter password would blank out ordinary words, and so give itself away.
const SHORTEST: usize = 4;

/// How hints show where a login goes. It is no secret.
const FORM_OF_A_LOGIN: &str = "USER:PASSWORD@HOST";

#[derive(Default)]
pub struct Secrets(Vec<Secret>);

impl Secrets {
    pub fn add(&mut self, secret: &Secret) {
        if secret.expose().len() >= SHORTEST {
            self.0.push(secret.clone());
        }
    }

    pub fn add_password_of(&mut self, url: &str) {
        let Some(url) = Url::parse(url) else { return };
        url.login().inspect(|login| self.add(&login.password));
        url.user_info
            .as_deref()
            .and_then(|login| login.split_once(':'))
            .inspect(|(_, escaped)| self.add(&(*escaped).into()));
    }

    /// Tools repeat addresses with their logins, and sometimes a password by itself.
    pub fn hide(&self, text: &str) -> String {
        let is_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() || "-_/".contains(c));
        self.0.iter().map(Secret::expose).fold(without_tokens(&without_logins(text)), |text, secret| {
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

/// By the last word of a setting's name.
pub fn names_a_secret(key: &str) -> bool {
    let word = key.rsplit(['_', '.', '-']).next().unwrap_or_default();
    ["pass", "passwd", "password", "passphrase", "bindpw", "secret", "token"].contains(&word)
}

/// Whether `text` holds an address with a password in it.
pub fn has_password(text: &str) -> bool {
    text.split("://").skip(1).any(|after| {
        let address = after.split(char::is_whitespace).next().unwrap_or_default();
        Url::parse(address).and_then(|url| url.login()).is_some_and(|login| !login.password.expose().is_empty())
    })
}

/// Blanks the user and the password of every address in `text`. A user's name alone may be a token.
pub fn without_logins(text: &str) -> String {
    let (mut hidden, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("://") {
        let address = after.split(char::is_whitespace).next().unwrap_or_default();
        let login_end = if address.starts_with(FORM_OF_A_LOGIN) { None } else { widest_login_end(address) };
        hidden += before;
        hidden += if login_end.is_some() { "://***" } else { "://" };
        rest = &after[login_end.unwrap_or(0)..];
    }
    hidden + rest
}

/// Blanks the secret part of any join token, which is `mb1.NAME.SECRET`. An error may quote one that was misplaced.
fn without_tokens(text: &str) -> String {
    let mut pieces = text.split("mb1.");
    let start = pieces.next().unwrap_or_default().to_string();
    pieces.fold(start, |hidden, piece| match piece.split_once('.') {
        Some((name, rest)) if name.len() == 8 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
            hidden + &format!("mb1.{name}.***{after}")
        }
        _ => hidden + "mb1." + piece,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_hidden_whatever_signs_it_holds() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let signs = ["Q", "7", "/", "@", ":", "+", "=", "%", "#", "?"];
            let password: String = (0..random.usize(1..8)).map(|_| random.choice(signs).unwrap()).collect();
            let place = random.choice(["index/simple", "git:8443/salt.git", "git/x.git@v1", "[::1]/"]).unwrap();
            let text = format!("from git+https://me:{password}@{place} now");
            assert_eq!(without_logins(&text), format!("from git+https://***@{place} now"), "{text}");
        }
        assert_eq!(without_logins("https://me:a/b@index"), "https://***@index");
        assert_eq!(without_logins("git+https://git:8443/x.git@v1"), "git+https://git:8443/x.git@v1");
    }

    #[test]
    fn a_password_is_hidden_within_an_address_and_by_itself() {
        let mut secrets = Secrets::default();
        secrets.add_password_of("http://me:s%40lt@proxy:3128");
        let text = "via http://me:s%40lt@proxy/ and https://token@git/a@b: 's@lt' refused, s@lt-minion";
        assert_eq!(secrets.hide(text), "via http://***@proxy/ and https://***@git/a@b: '***' refused, s@lt-minion");
    }
}
