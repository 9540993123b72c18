package peers;

import java.time.Duration;
import java.time.Instant;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.TimestampedWindowStore;
import org.apache.kafka.streams.state.ValueAndTimestamp;
import org.apache.kafka.streams.state.WindowStore;

/**
 * Hopping windows with grace, exactly once. The input is keyed by URL, so counting needs no
 * repartitioning, and only each task's top pages and corrections travel to the ranking stage.
 */
public final class KafkaStreamsJob {
    private static final String COUNTS = "counts";
    private static final String PROGRESS = "progress";
    private static final String RANKINGS = "rankings";
    private static final Duration GRACE = Job.DELAY.plus(Job.LATENESS);

    private KafkaStreamsJob() {}

    public static void main(String[] args) {
        Job job = Job.fromSystemProperties();
        KafkaStreams streams = new KafkaStreams(topology(job), settings(job));
        streams.start();
    }

    private static Properties settings(Job job) {
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, job.name());
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, job.brokers());
        settings.put(StreamsConfig.STATE_DIR_CONFIG, job.stateDirectory());
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, job.commitEvery().toMillis());
        settings.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, Job.PARALLELISM);
        // The cache logs a count once per commit, however often it changed. With rapid commits it only adds delay.
        settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, job.commitEvery().toSeconds() > 0 ? 256L << 20 : 0);
        settings.put(StreamsConfig.POLL_MS_CONFIG, 10);
        settings.put(StreamsConfig.producerPrefix("batch.size"), 256 << 10);
        settings.put(StreamsConfig.producerPrefix("transaction.timeout.ms"), Job.TRANSACTION_TIMEOUT_MS);
        return settings;
    }

    private static Topology topology(Job job) {
        StreamsBuilder builder = new StreamsBuilder()
                .addStateStore(Stores.keyValueStoreBuilder(
                        Stores.inMemoryKeyValueStore(PROGRESS), Serdes.String(), Serdes.Long()))
                .addStateStore(Stores.windowStoreBuilder(
                        Stores.inMemoryWindowStore(RANKINGS, Job.WINDOW, Job.SLIDE, false),
                        Serdes.Long(),
                        Candidates.serde()));
        Consumed<String, byte[]> views = Consumed.with(Serdes.String(), Serdes.ByteArray())
                .withTimestampExtractor((record, partitionTime) -> View.fromJson((byte[]) record.value()).timestamp);
        builder.stream(job.input(), views)
                .groupByKey()
                .windowedBy(TimeWindows.ofSizeAndGrace(Job.WINDOW, GRACE).advanceBy(Job.SLIDE))
                .count(Materialized.as(Stores.inMemoryWindowStore(COUNTS, Job.WINDOW.plus(GRACE), Job.WINDOW, false)))
                .toStream()
                .process(Fire::new, COUNTS, PROGRESS)
                .repartition(Repartitioned.with(Serdes.Long(), Candidates.serde()))
                .process(Rank::new, RANKINGS)
                .to(job.rankingsTopic(), Produced.with(Serdes.Long(), Serdes.String()));
        return builder.build();
    }

    /** Sends a task's top pages when stream time passes a window, and later counts as corrections. */
    private static final class Fire extends ContextualProcessor<Windowed<String>, Long, Long, Candidates> {
        private static final String FIRED = "fired";

        private TimestampedWindowStore<String, Long> counts;
        private KeyValueStore<String, Long> progress;
        private long firedUpTo;

        @Override
        public void init(ProcessorContext<Long, Candidates> context) {
            super.init(context);
            counts = context.getStateStore(COUNTS);
            progress = context.getStateStore(PROGRESS);
            Long stored = progress.get(FIRED);
            firedUpTo = stored == null ? 0 : stored;
            context.schedule(Job.DELAY, PunctuationType.STREAM_TIME, this::fireDueWindows);
        }

        @Override
        public void process(Record<Windowed<String>, Long> count) {
            long windowEnd = count.key().window().end();
            if (windowEnd <= firedUpTo) {
                TopPages page = new TopPages();
                page.offer(count.key().key(), count.value());
                context().forward(new Record<>(windowEnd, new Candidates(0, 0, page), windowEnd));
            }
        }

        private void fireDueWindows(long streamTime) {
            long slide = Job.SLIDE.toMillis();
            long due = (streamTime - Job.DELAY.toMillis()) / slide * slide;
            for (long end = firedUpTo == 0 ? due : firedUpTo + slide; end <= due; end += slide) {
                Candidates fired = new Candidates(1, System.currentTimeMillis(), topOf(end));
                context().forward(new Record<>(end, fired, end));
                firedUpTo = end;
                progress.put(FIRED, end);
            }
        }

        private TopPages topOf(long windowEnd) {
            Instant start = Instant.ofEpochMilli(windowEnd).minus(Job.WINDOW);
            TopPages top = new TopPages();
            try (KeyValueIterator<Windowed<String>, ValueAndTimestamp<Long>> pages = counts.fetchAll(start, start)) {
                while (pages.hasNext()) {
                    KeyValue<Windowed<String>, ValueAndTimestamp<Long>> page = pages.next();
                    top.offer(page.key.key(), page.value.value());
                }
            }
            return top;
        }
    }

    /** Publishes a window's ranking once every task has fired it, and again whenever it changes. */
    private static final class Rank extends ContextualProcessor<Long, Candidates, Long, String> {
        private WindowStore<Long, Candidates> rankings;

        @Override
        public void init(ProcessorContext<Long, String> context) {
            super.init(context);
            rankings = context.getStateStore(RANKINGS);
        }

        @Override
        public void process(Record<Long, Candidates> record) {
            long windowEnd = record.key();
            Candidates arrived = record.value();
            Candidates stored = rankings.fetch(windowEnd, windowEnd);
            Candidates known = stored == null ? new Candidates(0, 0, new TopPages()) : stored;
            boolean changed = arrived.firedTasks() > 0;
            for (int i = 0; i < arrived.top().size; i++) {
                changed |= known.top().offer(arrived.top().urls[i], arrived.top().views[i]);
            }
            if (!changed) {
                return;
            }
            Candidates merged = new Candidates(
                    known.firedTasks() + arrived.firedTasks(),
                    Math.max(known.firedAt(), arrived.firedAt()),
                    known.top());
            rankings.put(windowEnd, merged, windowEnd);
            if (merged.firedTasks() == Job.PARALLELISM) {
                context().forward(record.withValue(merged.top().toJson(windowEnd, 1, merged.firedAt())));
            }
        }
    }
}
