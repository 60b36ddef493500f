//! Hands git its logins in variables, so that they are in no command line and in no `.git/config`.

use crate::base::network::{Login, Url};
use crate::base::secret::Secret;
use crate::model::command::Command;

/// Returns the command, which may run git in its turn, and the addresses without their logins for HTTP.
pub fn for_git(mut command: Command, addresses: &[String]) -> (Command, Vec<String>) {
    let (mut settings, mut bare) = (Vec::new(), Vec::new());
    for (number, address) in addresses.iter().enumerate() {
        let url = Url::parse(address).filter(|url| matches!(url.scheme.as_deref(), Some("http" | "https")));
        let Some((Login { user, password }, url)) = url.and_then(|url| Some((url.login()?, url))) else {
            bare.push(address.clone());
            continue;
        };
        let variable = format!("MINION_BOOTSTRAP_LOGIN_{number}");
        command =
            command.secret_env(&variable, Secret::new(format!("username={user}\npassword={}", password.expose())));
        // The empty value drops the host's own helpers, which might store the login. git adds a word after the `#`.
        let helper = format!("credential.{}.helper", url.origin().replace('\'', "%27"));
        settings.push(format!("'{helper}=' '{helper}=!printenv {variable} #'"));
        bare.push(address.replacen(&format!("{}@", url.user_info.unwrap_or_default()), "", 1));
    }
    if !settings.is_empty() {
        command = command.env("GIT_CONFIG_PARAMETERS", settings.join(" "));
    }
    (command, bare)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::probe;

    #[test]
    fn git_gets_the_login_for_its_server_alone_and_no_one_sees_it() {
        let addresses =
            ["https://me:p%40ss/w'rd@git.example.com:8443/x.git@v1".into(), "ssh://git@example.com/x".into()];
        let ask = |server: &str| {
            let fill = Command::script(r#"printf 'url=https://%s/x.git\n' "$1" | git credential fill"#).arg(server);
            for_git(fill.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ASKPASS", "false"), &addresses)
        };
        let (command, bare) = ask("git.example.com:8443");
        assert_eq!(bare, ["https://git.example.com:8443/x.git@v1", "ssh://git@example.com/x"]);
        assert!(!command.to_string().contains("ss/w"), "{command}");
        assert!(probe::output(command).unwrap().contains("username=me\npassword=p@ss/w'rd\n"));
        assert!(!probe::run(ask("other.example.com").0).unwrap().stdout.contains("password=p"));
    }
}
