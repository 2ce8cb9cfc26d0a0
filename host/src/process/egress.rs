//! Notices a sealed program's attempts to leave. None can succeed; this only says that they were made.
//!
//! A host is named when the program asks the proxy that it was given, or the seal's name server. A packet
//! to a bare address only raises the kernel's count of those that had no route.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::net::{IpAddr, UdpSocket};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use hyper::Method;
use wildmatch::WildMatch;

use super::probes::{self, Query};
use crate::text::excerpt;

/// What stands for attempts whose host is not known, in a list of allowed ones.
const UNNAMED: &str = "unnamed";
const MACHINE_NAME_FILE: &str = "/proc/sys/kernel/hostname";
/// How many different hosts are remembered.
const MAX_HOSTS: usize = 1000;
/// How many hosts a message names.
const SHOWN_HOSTS: usize = 10;
const MAX_MESSAGE_CHARS: usize = 4000;
/// The longest query that DNS sends over plain UDP.
const MAX_QUERY_BYTES: usize = 512;

/// One program's attempts to leave.
#[derive(Default)]
pub struct Egress {
    /// Whether the server is the program's proxy for HTTPS alone, which asks for tunnels.
    only_tunnels: bool,
    hosts: Mutex<BTreeSet<String>>,
    counters: Mutex<Vec<File>>,
    name_server: OnceLock<NameServer>,
}

/// The seal's name server, which says of every name that it does not exist.
struct NameServer {
    socket: UdpSocket,
    machine_name: String,
}

/// Whether a URL's host is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.is_ok_and(|address| address.is_loopback())
        || host == "localhost"
        || host.ends_with(".localhost")
}

impl Egress {
    /// For a program whose plain HTTP requests are the server's to answer, whatever host they name.
    pub fn for_https_proxy() -> Self {
        Self {
            only_tunnels: true,
            ..Self::default()
        }
    }

    /// Starts to watch the probes that a supervisor sent.
    pub fn watch(self: &Arc<Self>, probes: Vec<OwnedFd>) -> Result<()> {
        for probe in probes {
            let probe = File::from(probe);
            if probe.metadata()?.is_file() {
                self.counters.lock().unwrap().push(probe);
            } else {
                self.serve_names(UdpSocket::from(OwnedFd::from(probe)))?;
            }
        }
        Ok(())
    }

    fn serve_names(self: &Arc<Self>, socket: UdpSocket) -> io::Result<()> {
        socket.set_nonblocking(true)?;
        let arrivals = tokio::net::UdpSocket::from_std(socket.try_clone()?)?;
        let machine_name = std::fs::read_to_string(MACHINE_NAME_FILE)?;
        self.name_server.get_or_init(|| NameServer {
            socket,
            machine_name: machine_name.trim().to_owned(),
        });

        let egress = Arc::downgrade(self);
        tokio::spawn(async move {
            while arrivals.peek_sender().await.is_ok()
                && let Some(egress) = egress.upgrade()
            {
                egress.answer_queries();
            }
        });
        Ok(())
    }

    /// If the request takes this server for a proxy, notes the host that it is for, and returns it.
    pub fn proxied<B>(&self, request: &hyper::Request<B>) -> Option<String> {
        let host = request.uri().host()?;
        let is_tunnel = request.method() == Method::CONNECT;
        if !is_tunnel && (self.only_tunnels || is_loopback(host)) {
            return None;
        }
        self.note(host);
        Some(host.to_owned())
    }

    fn note(&self, host: &str) {
        let mut hosts = self.hosts.lock().unwrap();
        let has_room = hosts.len() < MAX_HOSTS;
        let noted = if has_room { host } else { "and more" };
        hosts.insert(noted.to_owned());
    }

    /// Notes and refuses each look-up that is waiting.
    fn answer_queries(&self) {
        let Some(server) = self.name_server.get() else {
            return;
        };
        let mut packet = [0; MAX_QUERY_BYTES];
        while let Ok((length, client)) = server.socket.recv_from(&mut packet) {
            let Some(Query { name, refusal }) = Query::read(&packet[..length]) else {
                continue;
            };
            // Programs look up their own machine and their peers' addresses without meaning to go anywhere.
            let is_harmless = name.eq_ignore_ascii_case(&server.machine_name)
                || is_loopback(&name)
                || name.ends_with(".arpa");
            if !is_harmless {
                self.note(&name);
            }
            let _ = server.socket.send_to(&refusal, client);
        }
    }

    /// Says what a program that has ended tried to reach, other than the `allowed` hosts, in which `*` is anything.
    pub fn unexpected(&self, allowed: &[String]) -> Option<String> {
        self.answer_queries();
        let is_allowed = |host: &str| {
            let fits = |pattern: &String| WildMatch::new_case_insensitive(pattern).matches(host);
            allowed.iter().any(fits)
        };

        let hosts = self.hosts.lock().unwrap();
        let unexpected = hosts.iter().filter(|host| !is_allowed(host));
        let mut tried: Vec<_> = unexpected.take(SHOWN_HOSTS).cloned().collect();
        if !is_allowed(UNNAMED) {
            match self.count_unroutable() {
                Ok(0) => {}
                Ok(count) => tried.push(format!(
                    "an address that cannot be named (attempts: {count})"
                )),
                Err(error) => tried.push(format!(
                    "perhaps an address that cannot be named (its count cannot be read: {error})"
                )),
            }
        }

        if tried.is_empty() {
            return None;
        }
        let tried = excerpt(&tried.join(", "), MAX_MESSAGE_CHARS);
        Some(format!("the program tried to reach {tried}"))
    }

    fn count_unroutable(&self) -> io::Result<u64> {
        let mut count = 0;
        for mut file in self.counters.lock().unwrap().drain(..) {
            let mut counters = String::new();
            file.read_to_string(&mut counters)?;
            count += probes::unroutable(&counters);
        }
        Ok(count)
    }
}
