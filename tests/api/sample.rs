//! A small library on which scripts/public-api proves itself. Each `cfg` makes one change to it.

#[cfg(not(moved))]
pub use inner::Server;
#[cfg(moved)]
pub use inner::deeper::Server;

mod inner {
    #[cfg(not(moved))]
    pub struct Server {
        #[cfg(not(not_sync))]
        _port: u16,
        #[cfg(not_sync)]
        _port: std::sync::mpsc::Receiver<u16>,
    }

    #[cfg(moved)]
    pub mod deeper {
        pub struct Server(u16);
    }
}

impl Server {
    #[cfg(not(removed))]
    pub fn stop(self) {}
}

#[cfg(not(retyped))]
pub fn start(_port: u16) -> Server {
    unreachable!("only its signature is read")
}

#[cfg(retyped)]
pub fn start(_port: u32) -> Server {
    unreachable!("only its signature is read")
}
