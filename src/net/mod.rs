//! HTTP and TLS.

mod forward_proxy;
pub mod http;
mod tls;
