//! `hotpages generate`

use std::io::{self, BufWriter, Write};
use std::thread;

use super::failure::{Failure, written};
use crate::clock;
use crate::config::{KafkaArgs, Problems, TrafficArgs, topic_name};
use crate::generate::{Producer, Traffic};

#[derive(clap::Args)]
pub struct GenerateArgs {
    /// Send the views to this topic, instead of to standard output
    #[arg(long, value_name = "TOPIC", value_parser = topic_name)]
    topic: Option<String>,

    #[command(flatten)]
    traffic: TrafficArgs,
    #[command(flatten)]
    kafka: KafkaArgs,
}

impl GenerateArgs {
    pub fn execute(self, mut problems: Problems) -> Result<(), Failure> {
        let Some(topic) = &self.topic else {
            problems.finish(Some(()))?;
            let capacity = if self.traffic.live { 0 } else { 64 * 1024 };
            let mut stdout = BufWriter::with_capacity(capacity, io::stdout().lock());
            let printed =
                self.each_view(|_, view| stdout.write_all(view).and_then(|()| stdout.write_all(b"\n")));
            return written(printed.and_then(|()| stdout.flush()));
        };
        let connection = self.kafka.resolve(&mut problems);
        let producer = Producer::connect(&problems.finish(connection)?, topic)?;
        self.each_view(|visitor, view| producer.send(visitor, view))?;
        Ok(producer.finish()?)
    }

    /// Hands over each view when it is due, with its visitor.
    fn each_view<E>(&self, mut take: impl FnMut(u32, &[u8]) -> Result<(), E>) -> Result<(), E> {
        let (generation, count) = self.traffic.resolve(self.topic.is_some());
        let (mut traffic, mut view) = (Traffic::new(&generation), Vec::new());
        (0..count).try_for_each(|_| {
            if self.traffic.live {
                thread::sleep((traffic.due() - clock::now()).as_duration());
            }
            view.clear();
            take(traffic.write_next(&mut view), &view)
        })
    }
}
