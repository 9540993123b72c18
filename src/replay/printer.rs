//! Writes the lists' turns and the late and rejected records to standard output, in order.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::mpsc::Receiver;

use indicatif::ProgressBar;

use super::formatter::{CHUNK_BYTES, END_OF_TURN, Format};
use super::set_asides::Lines;

pub struct Printer {
    pub format: Format,
    pub header: Vec<u8>,
    pub progress: ProgressBar,
    pub lists: usize,
}

/// Lifts the bar while it writes, if they share a terminal.
struct Stdout(Option<ProgressBar>);

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let write = || io::stdout().write_all(bytes).map(|()| bytes.len());
        self.0.as_ref().map_or_else(write, |progress| progress.suspend(write))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

impl Printer {
    /// The turns of list `n` are in output `n % len`. It stops early if one of those does.
    pub fn run(self, outputs: Vec<Receiver<Vec<u8>>>, seals: &Receiver<Lines>) -> io::Result<()> {
        let stdout = Stdout(io::stdout().is_terminal().then_some(self.progress));
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, stdout);
        let mut unread = vec![(Vec::new(), 0); outputs.len()];
        out.write_all(&self.header)?;
        for lines in seals {
            for (_, line) in lines {
                for thread in (0..self.lists).map(|list| list % outputs.len()) {
                    let (chunk, at) = &mut unread[thread];
                    loop {
                        let end = memchr::memchr(END_OF_TURN, &chunk[*at..]).map(|length| *at + length);
                        out.write_all(&chunk[*at..end.unwrap_or(chunk.len())])?;
                        if let Some(end) = end {
                            break *at = end + 1;
                        }
                        let Ok(next) = outputs[thread].recv() else { return Ok(()) };
                        (*chunk, *at) = (next, 0);
                    }
                }
                match self.format {
                    Format::Csv => drop(io::stderr().write_all(&line)),
                    Format::Text | Format::Json => out.write_all(&line)?,
                }
            }
            out.flush()?;
        }
        out.flush()
    }
}
