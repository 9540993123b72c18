//! The other tests trust the reader to see all that is committed and nothing else.

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::{Cluster, PATIENCE};

#[test]
fn the_test_reader_sees_exactly_what_is_committed() {
    let client = Cluster::shared().client();
    client.create_topic("reader", 2, &[]);
    client.produce("reader", [(0, "1")]);
    let producer: BaseProducer = client.config().set("transactional.id", "reader").create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    for (value, commit) in [("2", true), ("3", false)] {
        producer.begin_transaction().unwrap();
        producer.send(BaseRecord::<(), str>::to("reader").partition(0).payload(value)).unwrap();
        producer.flush(PATIENCE).unwrap();
        if commit { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }
            .unwrap();
    }

    let values: Vec<_> =
        client.tail("reader").read_to_end().iter().map(|record| record.json.clone()).collect();
    assert_eq!(values, [1, 2]);
}
