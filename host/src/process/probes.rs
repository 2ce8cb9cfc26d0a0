//! What shows a sealed program's attempts to leave: the sealed network's counters, and its name server.
//!
//! The supervisor opens the probes inside the seal, and `egress` reads them in the host.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::OwnedFd;

use anyhow::{Context, Result};

use super::shortage::Shortage;

/// The seal's `resolv.conf`. If nothing answers at the first address, a look-up goes on to the
/// second, which has no route and is counted.
pub const RESOLVER_SETTINGS: &str = "nameserver 127.0.0.1\nnameserver 192.0.2.53\n";
const DNS_PORT: u16 = 53;
const DNS_HEADER_BYTES: usize = 12;
/// A question ends with an empty label, a type and a class.
const QUESTION_END_BYTES: usize = 5;
/// The header after its id: a response, no such name, one question and no records.
const NO_SUCH_NAME: [u8; 10] = [0x81, 0x83, 0, 1, 0, 0, 0, 0, 0, 0];

/// Opens the probes of the network that this process is in.
pub fn open() -> Result<Vec<OwnedFd>> {
    let ipv4 =
        File::open("/proc/self/net/snmp").context("cannot read the sealed network's counters")?;
    let mut probes = vec![OwnedFd::from(ipv4)];
    // A kernel may have no IPv6, and a fully sealed supervisor has no right to the port.
    probes.extend(if_offered(File::open("/proc/self/net/snmp6"))?);
    let name_server = UdpSocket::bind((Ipv4Addr::LOCALHOST, DNS_PORT));
    probes.extend(if_offered(name_server)?);
    Ok(probes)
}

/// A probe that the system does not offer is done without. One that a shortage cost is an error.
fn if_offered(opened: io::Result<impl Into<OwnedFd>>) -> Result<Option<OwnedFd>> {
    match opened {
        Ok(probe) => Ok(Some(probe.into())),
        Err(error) if Shortage::of(&error).is_some() => {
            Err(error).context("cannot watch the sealed network")
        }
        Err(_) => Ok(None),
    }
}

/// A look-up that reached the seal's name server.
pub struct Query {
    pub name: String,
    /// The packet which answers that the name does not exist.
    pub refusal: Vec<u8>,
}

impl Query {
    pub fn read(packet: &[u8]) -> Option<Self> {
        let mut labels = Vec::new();
        let mut offset = DNS_HEADER_BYTES;
        loop {
            let length = usize::from(*packet.get(offset)?);
            if length == 0 {
                break;
            }
            let start = offset + 1;
            offset = start + length;
            labels.push(String::from_utf8_lossy(packet.get(start..offset)?));
        }

        let mut refusal = packet.get(..offset + QUESTION_END_BYTES)?.to_vec();
        refusal[2..DNS_HEADER_BYTES].copy_from_slice(&NO_SUCH_NAME);
        Some(Self {
            name: labels.join("."),
            refusal,
        })
    }
}

/// How many packets had no route, by the text of either file of counters.
pub fn unroutable(counters: &str) -> u64 {
    // IPv4's file has a row of names and then a row of values.
    let mut rows = counters.lines().filter(|line| line.starts_with("Ip:"));
    let names = rows.next().unwrap_or_default().split_whitespace();
    let values = rows.next().unwrap_or_default().split_whitespace();
    let ipv4 = names.zip(values);

    // IPv6's file has a name and a value on each line.
    let ipv6 = counters
        .lines()
        .filter_map(|line| line.split_once(char::is_whitespace));

    ipv4.chain(ipv6)
        .filter(|(name, _)| name.ends_with("OutNoRoutes"))
        .filter_map(|(_, count)| count.trim().parse::<u64>().ok())
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERY: &[u8] = b"id\x01\0\0\x01\0\0\0\0\0\0\x01a\x07invalid\0\0\x01\0\x01";

    #[test]
    fn a_query_is_named_and_refused() {
        let query = Query::read(QUERY).unwrap();
        assert_eq!(query.name, "a.invalid");
        assert_eq!(query.refusal[..4], *b"id\x81\x83");
        assert_eq!(query.refusal[4..], QUERY[4..]);
    }

    #[test]
    fn a_query_that_is_cut_short_is_ignored() {
        for length in 0..QUERY.len() {
            assert!(Query::read(&QUERY[..length]).is_none());
        }
    }

    #[test]
    fn both_files_of_counters_are_read() {
        let ipv4 = "Ip: Forwarding OutNoRoutes Other\nIp: 2 3 9\n";
        let ipv6 = "Ip6InNoRoutes   \t5\nIp6OutNoRoutes   \t4\n";
        assert_eq!(unroutable(ipv4), 3);
        assert_eq!(unroutable(ipv6), 4);
    }
}
