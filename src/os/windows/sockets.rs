//! The TCP sockets of some processes.

use std::net::{IpAddr, SocketAddr};

use windows_sys::Win32::Foundation::ERROR_INSUFFICIENT_BUFFER;
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_ESTAB, MIB_TCP_STATE_LISTEN, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID,
    TCP_TABLE_OWNER_PID_ALL,
};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6};

use crate::model::process::Sockets;

struct Socket {
    process: u32,
    state: u32,
    local: SocketAddr,
    remote: SocketAddr,
}

pub fn sockets(processes: &[i32]) -> Sockets {
    let mut own = all();
    own.retain(|socket| processes.contains(&(socket.process as i32)));
    let in_state = |state: i32| own.iter().filter(move |socket| socket.state == state as u32);
    // Windows has no Unix sockets for Salt, so a minion has many connections to itself.
    let is_to_itself = |peer: &SocketAddr| own.iter().any(|socket| socket.local == *peer);
    Sockets {
        listening_ports: in_state(MIB_TCP_STATE_LISTEN).map(|socket| socket.local.port()).collect(),
        listening_paths: Vec::new(),
        peers: in_state(MIB_TCP_STATE_ESTAB).map(|socket| socket.remote).filter(|peer| !is_to_itself(peer)).collect(),
    }
}

fn all() -> Vec<Socket> {
    let place = |address: IpAddr, port: u32| SocketAddr::new(address.to_canonical(), u16::from_be(port as u16));
    // SAFETY: these are the rows of each family's table.
    let (four, six) = unsafe { (rows::<MIB_TCPROW_OWNER_PID>(AF_INET), rows::<MIB_TCP6ROW_OWNER_PID>(AF_INET6)) };
    let four = four.into_iter().map(|row| Socket {
        process: row.dwOwningPid,
        state: row.dwState,
        local: place(row.dwLocalAddr.to_ne_bytes().into(), row.dwLocalPort),
        remote: place(row.dwRemoteAddr.to_ne_bytes().into(), row.dwRemotePort),
    });
    let six = six.into_iter().map(|row| Socket {
        process: row.dwOwningPid,
        state: row.dwState,
        local: place(row.ucLocalAddr.into(), row.dwLocalPort),
        remote: place(row.ucRemoteAddr.into(), row.dwRemotePort),
    });
    four.chain(six).collect()
}

/// # Safety
/// `Row` is what the table of `family` holds.
unsafe fn rows<Row: Copy>(family: u16) -> Vec<Row> {
    // The number of rows, and then the rows.
    let mut table = vec![0u32; 16 * 1024];
    loop {
        let mut size = size_of_val(&table[..]) as u32;
        // SAFETY: the table has the size that is given.
        let code = unsafe {
            GetExtendedTcpTable(table.as_mut_ptr().cast(), &mut size, 0, family.into(), TCP_TABLE_OWNER_PID_ALL, 0)
        };
        match code {
            // SAFETY: Windows has written that many rows, which are aligned as the number is.
            0 => return unsafe { std::slice::from_raw_parts(table[1..].as_ptr().cast(), table[0] as usize) }.to_vec(),
            ERROR_INSUFFICIENT_BUFFER => table.resize(table.len().max(size as usize / 4) * 2, 0),
            _ => return Vec::new(),
        }
    }
}
