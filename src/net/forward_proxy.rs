//! Sends plain HTTP through a proxy as curl does: by asking the proxy for the whole address.
//!
//! ureq would ask for a tunnel, which proxies such as Squid grant to port 443 alone.

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::Error;
use ureq::config::Config;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport};

use crate::base::network::Login;

pub fn basic_authorization(Login { user, password }: &Login) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", password.expose())))
}

/// Leaves every other kind of connection to ureq.
#[derive(Debug)]
pub struct ForwardingConnector {
    usual: DefaultConnector,
    /// The settings for the connection to the proxy itself.
    direct: Config,
    /// A whole line of a request's head, or nothing.
    login_header: String,
}

impl ForwardingConnector {
    pub fn new(direct: Config, proxy_login: Option<Login>) -> Self {
        let header = |login| format!("Proxy-Authorization: {}\r\n", basic_authorization(&login));
        Self { usual: DefaultConnector::new(), direct, login_header: proxy_login.map(header).unwrap_or_default() }
    }
}

impl Connector for ForwardingConnector {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails, chained: Option<()>) -> Result<Option<Self::Out>, Error> {
        let (Some(proxy), Some(server), false) = (details.config.proxy(), details.uri.authority(), details.needs_tls())
        else {
            return self.usual.connect(details, chained);
        };
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: details.resolver.resolve(proxy.uri(), &self.direct, details.timeout)?,
            config: &self.direct,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        let Some(connection) = self.usual.connect(&to_proxy, None)? else { return Ok(None) };
        let server = server.as_str().rsplit('@').next().unwrap_or_default().into();
        Ok(Some(Box::new(Forwarded { connection, server, login_header: self.login_header.clone() })))
    }
}

#[derive(Debug)]
struct Forwarded {
    connection: Box<dyn Transport>,
    server: String,
    login_header: String,
}

impl Forwarded {
    /// `None` unless `output` is the start of a request.
    fn addressed_to_proxy(&self, output: &[u8]) -> Option<Vec<u8>> {
        let rest = output.strip_prefix(b"GET /")?;
        let (first_line, headers) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        let start = format!("GET http://{}/", self.server);
        Some([start.as_bytes(), first_line, self.login_header.as_bytes(), headers].concat())
    }
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.connection.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let output = self.buffers().output()[..amount].to_vec();
        let output = self.addressed_to_proxy(&output).unwrap_or(output);
        let capacity = self.buffers().output().len();
        for piece in output.chunks(capacity) {
            self.buffers().output()[..piece.len()].copy_from_slice(piece);
            self.connection.transmit_output(piece.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.connection.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.connection.is_open()
    }
}
