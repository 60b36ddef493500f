//! Downloads from servers and proxies on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::http::Http;
use crate::base::network::{Login, Network, Proxies};
use crate::base::problem::Problem;
use crate::model::repository::VENDOR;
use crate::report::{Report, Style};

/// Gives one answer to every request, and keeps their heads.
struct Server {
    url: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` is the status, and any headers after it.
    fn answering(answer: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), heads: Arc::default() };
        let (heads, answer) = (server.heads.clone(), answer.to_string());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = lines.collect::<Vec<_>>().join("\n");
                heads.lock().unwrap().push(head);
                let _ = write!(stream, "HTTP/1.1 {answer}\r\nContent-Length: 4\r\nConnection: close\r\n\r\nbody");
            }
        });
        server
    }

    fn redirecting_to(url: &str) -> Self {
        Self::answering(&format!("302 Found\r\nLocation: {url}"))
    }

    fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    fn logins(&self) -> Vec<String> {
        let heads = self.heads().join("\n");
        heads.lines().filter_map(|line| Some(line.strip_prefix("authorization: Basic ")?.into())).collect()
    }
}

fn client() -> Http {
    Http { network: Network { plain_http: true, ..Network::default() }, login: None, netrc: String::new() }
}

fn read(http: &Http, url: &str) -> anyhow::Result<String> {
    Ok(String::from_utf8(http.read(url, &mut Report::new(Style::default()))?.unwrap())?)
}

#[test]
fn each_server_on_the_way_gets_its_own_login_and_no_other() {
    let last = Server::answering("200 OK");
    let middle = Server::redirecting_to(&format!("{}/file", last.url));
    let mirror = Server::redirecting_to(&format!("{}/file", middle.url));
    let login = Some((mirror.url.clone(), Login { user: "a".into(), password: "1".into() }));
    let http = Http { login, netrc: format!("machine {} login b password 2", last.url), ..client() };

    assert_eq!(read(&http, &format!("{}/file", mirror.url)).unwrap(), "body");

    assert_eq!([mirror.logins(), middle.logins(), last.logins()], [vec!["YTox"], vec![], vec!["Yjoy"]]);
}

#[test]
fn a_redirect_away_from_an_exempt_server_goes_through_the_proxy() {
    let (proxy, store) = (Server::answering("200 OK"), Server::answering("500 Direct"));
    let by_name = store.url.replace("127.0.0.1", "localhost");
    let mirror = Server::redirecting_to(&format!("{by_name}/file"));
    let mut http = client();
    http.network.proxy = Some(proxy.url.clone());
    http.network.proxy_variables.insert("no_proxy", "127.0.0.1".into());

    read(&http, &format!("{}/file", mirror.url)).unwrap();

    assert!(proxy.heads()[0].starts_with(&format!("GET {by_name}/file ")));
    assert_eq!([mirror.heads().len(), proxy.heads().len(), store.heads().len()], [1, 1, 0]);
}

#[test]
fn a_circle_of_redirects_ends() {
    let server = Server::redirecting_to("/again");
    assert!(read(&client(), &server.url).unwrap_err().to_string().ends_with("more than 10 redirects"));
}

#[test]
fn a_proxy_that_cannot_reach_the_server_is_asked_again_and_one_that_refuses_is_not() {
    for (answer, tries) in [("503 Unavailable", 4), ("403 Forbidden", 1)] {
        let (proxy, server, mut http) = (Server::answering(answer), Server::answering("200 OK"), client());
        http.network.proxy = Some(proxy.url.clone());
        let error = read(&http, &server.url.replace("http:", "https:")).unwrap_err().to_string();
        assert!(error.contains(&answer[..3]) && proxy.heads()[0].starts_with("CONNECT "), "{error}");
        assert_eq!(proxy.heads().len(), tries);
    }
}

#[test]
fn the_package_managers_proxy_serves_its_repository_alone_and_yields_to_a_named_one() {
    let [server, theirs, named] = ["200 OK"; 3].map(Server::answering);
    let counts = || [&server, &theirs, &named].map(|server| server.heads().len());
    let (base, mut http) = (format!("{}/salt", server.url), client());
    http.network.repository_proxies = Some((base.clone(), Proxies::for_all(Some(theirs.url.clone()))));

    read(&http, &format!("{base}/key")).unwrap();
    assert_eq!(counts(), [0, 1, 0]);
    read(&http, &format!("{base}-other/key")).unwrap();
    assert_eq!(counts(), [1, 1, 0]);
    http.network.proxy = Some(named.url.clone());
    read(&http, &format!("{base}/key")).unwrap();
    assert_eq!(counts(), [1, 1, 1]);
}

#[test]
fn a_401_from_the_vendor_is_no_call_to_log_in() {
    let server = Server::answering("401 Unauthorized");
    let error = read(&client(), &format!("{}/{VENDOR}/key", server.url)).unwrap_err();
    assert!(Problem::within(&error).unwrap().hint.as_ref().unwrap().contains("needs no login"));
    assert!(Problem::within(&read(&client(), &server.url).unwrap_err()).is_none());
}
