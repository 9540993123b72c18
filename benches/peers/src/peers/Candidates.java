package peers;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/**
 * Pages that may belong in a window's ranking, on their way between the two Kafka Streams stages.
 *
 * @param firedTasks how many counting tasks have contributed their whole window; 0 for a correction
 * @param firedAt the clock when the last of them did
 */
record Candidates(int firedTasks, long firedAt, TopPages top) {
    static Serde<Candidates> serde() {
        return Serdes.serdeFrom((topic, candidates) -> candidates.encode(), (topic, bytes) -> decode(bytes));
    }

    private byte[] encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeInt(firedTasks);
            out.writeLong(firedAt);
            for (int i = 0; i < top.size; i++) {
                out.writeUTF(top.urls[i]);
                out.writeLong(top.views[i]);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private static Candidates decode(byte[] bytes) {
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
            Candidates candidates = new Candidates(in.readInt(), in.readLong(), new TopPages());
            while (in.available() > 0) {
                candidates.top.offer(in.readUTF(), in.readLong());
            }
            return candidates;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
