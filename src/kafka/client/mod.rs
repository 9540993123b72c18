//! The Kafka clients, each with one job. Nothing here knows about page views.

mod committer;
mod connection;
mod context;
mod diagnosis;
mod membership;
mod message;
#[cfg(feature = "aws-msk-iam")]
mod msk_iam;
mod paced;
mod properties;
mod queries;
mod reader;
mod roster;
mod tokens;
mod writer;

pub use committer::{Committer, Receipt, Submission};
pub use connection::{Connection, ConsumerWith};
pub use context::{Context, Deliveries};
pub use diagnosis::{REFUSED, SILENT, error_code, has_code};
pub use membership::{Claim, Membership};
pub use message::{Event, Message};
pub use paced::PacedStream;
pub use properties::Properties;
pub use queries::{Observer, partition_list};
pub use reader::{Reader, Stream};
pub use roster::Connected;
pub use tokens::TokenSource;
pub use writer::{Failure, Writer};
