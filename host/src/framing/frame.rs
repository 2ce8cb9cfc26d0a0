//! What the readers give and the writers take.

/// One unit of a stream, without the bytes that set it apart from the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// A server-sent event.
    Event(Event),
    /// One of a stream of JSON lines.
    Line(Vec<u8>),
    /// One element of a JSON array.
    Element(Vec<u8>),
    /// A frame of AWS's event stream.
    AwsEvent(super::aws_events::Event),
    /// Bytes that are no frame, such as an error that an API wrote into its stream as bare JSON.
    Stray(Vec<u8>),
}

/// A server-sent event. Of a field that came twice, other than `data`, the last counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// The `event` field.
    pub name: Option<String>,
    pub id: Option<String>,
    pub retry: Option<String>,
    /// The `data` fields, joined by line feeds.
    pub data: Option<Vec<u8>>,
    /// The stream ended before the blank line that ends an event.
    pub unended: bool,
}

/// A frame as a reader found it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub frame: Frame,
    /// How many bytes of the stream it took to have the frame.
    pub end: usize,
    /// False if the stream ended in the middle of the frame.
    pub complete: bool,
}
