//! Noticing a sealed program's attempts to leave. None of them can succeed; this only says that they were made.
//!
//! A host is named when the program asks the proxy that it was given, or the seal's name server. A packet
//! to a bare address only raises the kernel's count of those that had no route.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, UdpSocket};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hyper::Method;
use wildmatch::WildMatch;

use crate::text::excerpt;

/// What stands for attempts whose host is not known, in a list of allowed ones.
const UNNAMED: &str = "unnamed";
/// If nothing answers at the first, a look-up goes on to the second, which has no route and is counted.
pub const RESOLVER: &str = "nameserver 127.0.0.1\nnameserver 192.0.2.53\n";
const PROXIES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
];
const HOSTNAME: &str = "/proc/sys/kernel/hostname";
const MAX_HOSTS: usize = 1000;
const NAMED: usize = 10;
const DNS_HEADER: usize = 12;

#[derive(Default)]
pub struct Egress {
    hosts: Mutex<BTreeSet<String>>,
    counters: Mutex<Vec<File>>,
    name_server: Mutex<Option<UdpSocket>>,
}

/// For the supervisor, inside the seal: what the host is to watch.
pub(super) fn open_probes() -> Result<Vec<OwnedFd>> {
    let counters =
        File::open("/proc/self/net/snmp").context("cannot read the sealed network's counters")?;
    let mut probes = vec![counters.into()];
    probes.extend(File::open("/proc/self/net/snmp6").ok().map(OwnedFd::from));
    probes.extend(
        UdpSocket::bind((Ipv4Addr::LOCALHOST, 53))
            .ok()
            .map(OwnedFd::from),
    );
    // The right to that port is not for the program. A bubblewrap of its own would refuse to start with it.
    #[cfg(target_os = "linux")]
    caps::clear(None, caps::CapSet::Ambient)?;
    Ok(probes)
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.is_ok_and(|address| address.is_loopback())
        || host == "localhost"
        || host.ends_with(".localhost")
}

impl Egress {
    /// Makes the server at `url` the program's proxy for all that is not on this machine.
    pub fn proxy_variables(url: &str) -> impl Iterator<Item = (&'static str, &str)> {
        let direct = ["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1,localhost,::1"));
        PROXIES.map(|name| (name, url)).into_iter().chain(direct)
    }

    pub fn watch(self: &Arc<Self>, probes: Vec<OwnedFd>) -> Result<()> {
        for probe in probes.into_iter().map(File::from) {
            if probe.metadata()?.is_file() {
                self.counters.lock().unwrap().push(probe);
                continue;
            }
            let socket = UdpSocket::from(OwnedFd::from(probe));
            socket.set_nonblocking(true)?;
            let (egress, queries) = (
                Arc::downgrade(self),
                tokio::net::UdpSocket::from_std(socket.try_clone()?)?,
            );
            *self.name_server.lock().unwrap() = Some(socket);
            tokio::spawn(async move {
                while let (Ok(_), Some(egress)) = (queries.peek_sender().await, egress.upgrade()) {
                    egress.answer_queries();
                }
            });
        }
        Ok(())
    }

    /// The host, if the request takes this server for a proxy.
    pub fn proxied<B>(&self, request: &hyper::Request<B>) -> Option<String> {
        let host = request
            .uri()
            .host()
            .filter(|host| request.method() == Method::CONNECT || !is_loopback(host))?;
        self.note(host);
        Some(host.into())
    }

    fn note(&self, host: &str) {
        let mut hosts = self.hosts.lock().unwrap();
        let host = if hosts.len() < MAX_HOSTS {
            host
        } else {
            "and more"
        };
        hosts.insert(host.into());
    }

    /// Says of every name that it does not exist.
    fn answer_queries(&self) {
        let Some(socket) = &*self.name_server.lock().unwrap() else {
            return;
        };
        let mut packet = [0; 512];
        while let Ok((length, client)) = socket.recv_from(&mut packet) {
            let Some((name, end)) = question(&packet[..length]) else {
                continue;
            };
            // Programs look up their own machine and their peers' addresses without meaning to go anywhere.
            let own = std::fs::read_to_string(HOSTNAME)
                .is_ok_and(|own| own.trim().eq_ignore_ascii_case(&name));
            if !own && !is_loopback(&name) && !name.ends_with(".arpa") {
                self.note(&name);
            }
            packet[2..DNS_HEADER].copy_from_slice(&[0x81, 0x83, 0, 1, 0, 0, 0, 0, 0, 0]);
            let _ = socket.send_to(&packet[..end], client);
        }
    }

    /// Once the program has ended: what it tried, other than the allowed hosts, in which `*` is anything.
    pub fn unexpected(&self, allowed: &[String]) -> Option<String> {
        self.answer_queries();
        let allows = |host: &str| {
            allowed
                .iter()
                .any(|pattern| WildMatch::new_case_insensitive(pattern).matches(host))
        };
        let hosts = self.hosts.lock().unwrap();
        let mut tried: Vec<_> = hosts
            .iter()
            .filter(|host| !allows(host))
            .take(NAMED)
            .cloned()
            .collect();
        let unroutable: u64 = self
            .counters
            .lock()
            .unwrap()
            .drain(..)
            .map(unroutable)
            .sum();
        if unroutable > 0 && !allows(UNNAMED) {
            tried.push(format!(
                "an address that cannot be named (attempts: {unroutable})"
            ));
        }
        (!tried.is_empty()).then(|| {
            format!(
                "the program tried to reach {}",
                excerpt(&tried.join(", "), 4000)
            )
        })
    }
}

/// The name in a DNS query, and where its question ends.
fn question(packet: &[u8]) -> Option<(String, usize)> {
    let (mut labels, mut at) = (Vec::new(), DNS_HEADER);
    while let length @ 1.. = usize::from(*packet.get(at)?) {
        labels.push(String::from_utf8_lossy(
            packet.get(at + 1..at + 1 + length)?,
        ));
        at += 1 + length;
    }
    (at + 5 <= packet.len()).then(|| (labels.join("."), at + 5))
}

/// IPv4's file has a row of names and then a row of values. IPv6's has a name and a value on each line.
fn unroutable(mut counters: File) -> u64 {
    let mut text = String::new();
    let _ = counters.read_to_string(&mut text);
    let mut rows = text
        .lines()
        .filter(|line| line.starts_with("Ip:"))
        .map(str::split_whitespace);
    let columns = rows
        .next()
        .into_iter()
        .flatten()
        .zip(rows.next().into_iter().flatten());
    let pairs = columns.chain(
        text.lines()
            .filter_map(|line| line.split_once(char::is_whitespace)),
    );
    pairs
        .filter(|(name, _)| name.ends_with("OutNoRoutes"))
        .filter_map(|(_, count)| count.trim().parse::<u64>().ok())
        .sum()
}
