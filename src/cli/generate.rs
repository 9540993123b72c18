//! `hotpages generate`

use std::io::{self, Write};
use std::thread;

use super::failure::{Failure, written};
use crate::config::{self, Generation, Problems, TrafficArgs};
use crate::engine::Span;
use crate::generate::Traffic;

const CHUNK_BYTES: usize = 64 * 1024;

#[derive(Debug, clap::Args)]
pub struct GenerateArgs {
    #[command(flatten)]
    traffic: TrafficArgs,
}

impl GenerateArgs {
    pub fn execute(self, mut problems: Problems) -> Result<(), Failure> {
        let generation = self.traffic.resolve(false, &mut problems);
        written(print(&problems.finish(generation)?))
    }
}

fn print(generation: &Generation) -> io::Result<()> {
    let (mut stdout, mut lines) = (io::stdout().lock(), Vec::new());
    let mut traffic = Traffic::new(&generation.traffic);
    for _ in 0..generation.count {
        let wait = if generation.live { traffic.due() - config::now() } else { Span::ZERO };
        if wait > Span::ZERO || lines.len() >= CHUNK_BYTES {
            stdout.write_all(&lines)?;
            lines.clear();
            thread::sleep(wait.as_duration());
        }
        traffic.write_next(&mut lines);
        lines.push(b'\n');
    }
    stdout.write_all(&lines)
}
