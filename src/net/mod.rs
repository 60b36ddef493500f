//! HTTP and TLS.

mod forward_proxy;
pub mod http;
#[cfg(test)]
mod tests;
mod tls;
