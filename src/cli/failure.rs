//! Why a command failed, and the exit status that says so.

use std::io::{self, Write};

use crate::config::WrongSettings;
use crate::output::text::Printable;

#[derive(Debug)]
pub enum Failure {
    /// Wrong usage or configuration: status 2.
    Usage(Vec<String>),
    /// Something went wrong while running: status 1.
    Run(anyhow::Error),
    /// The cause is already in the logs or the summary.
    Reported(u8),
}

impl Failure {
    pub fn report(self) -> u8 {
        let (messages, status) = match self {
            Self::Usage(problems) => (problems, 2),
            Self::Run(error) => (vec![format!("{error:#}")], 1),
            Self::Reported(status) => (Vec::new(), status),
        };
        for message in messages {
            for (index, line) in message.lines().enumerate() {
                say(format!("{}{}\n", if index == 0 { "error: " } else { "  " }, Printable(line)));
            }
        }
        status
    }
}

impl From<WrongSettings> for Failure {
    fn from(WrongSettings(problems): WrongSettings) -> Self {
        Self::Usage(problems)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Run(error)
    }
}

/// The outcome of writing to standard output. A reader that has seen enough, like `head`, is no failure.
pub fn written(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write to standard output").into())
        }
        _ => Ok(()),
    }
}

/// `print!` without its panic on a closed pipe.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()))
}

/// `eprint!` without its panic on a closed pipe.
pub fn say(text: impl ToString) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}
