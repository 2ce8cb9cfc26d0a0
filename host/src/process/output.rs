//! Reads what a supervised program prints, up to a limit.

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::sync::CancellationToken;

/// How much a program may print on stdout, and again on stderr, when the host keeps it.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How long a stream may stay open after its program has ended.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// The reading of one program's streams.
#[derive(Default)]
pub struct Capture {
    /// Cancelled when either stream passes the limit.
    pub overflow: CancellationToken,
}

impl Capture {
    /// Reads a stream to its end, if it is captured. `over` is cancelled once the program has ended.
    pub async fn read(
        &self,
        stream: Option<impl AsyncRead + Unpin>,
        over: &CancellationToken,
    ) -> Vec<u8> {
        let mut bytes = Vec::new();
        let Some(stream) = stream else {
            return bytes;
        };
        let mut stream = stream.take(MAX_OUTPUT_BYTES as u64 + 1);

        // An unsealed program that killed its supervisor may hold the pipe open for ever.
        let abandoned = async {
            over.cancelled().await;
            tokio::time::sleep(DRAIN_TIME).await;
        };
        tokio::select! {
            biased;
            _ = stream.read_to_end(&mut bytes) => {}
            () = abandoned => {}
        }

        if bytes.len() > MAX_OUTPUT_BYTES {
            self.overflow.cancel();
        }
        bytes
    }
}
