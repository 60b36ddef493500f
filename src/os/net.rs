//! Names and ports. Nothing is ever sent.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

/// The resolver takes no time limit, so a caller that has one calls this in a thread.
pub fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    Ok((host, port).to_socket_addrs()?.collect())
}

/// Succeeds if any of the addresses accepts a connection.
pub fn try_connect(addresses: &[SocketAddr], limit: Duration) -> io::Result<()> {
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for address in addresses {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(address, limit).map(drop));
    }
    outcome
}

/// Whether this machine has the address, which is given with port 0. Only then can a socket be bound to it.
pub fn is_own(address: SocketAddr) -> bool {
    UdpSocket::bind(address).is_ok()
}
