//! The live clients of a connection, so that they can be told its brokers again, and given new tokens.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use rdkafka::client::Client;
use rdkafka::{ClientContext, bindings as sys};

use crate::sync::lock;

#[derive(Clone, Default)]
pub struct Roster(Arc<Mutex<Vec<Native>>>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Native(*mut sys::rd_kafka_t);

// SAFETY: any thread may use a client of librdkafka.
unsafe impl Send for Native {}
// SAFETY: as above.
unsafe impl Sync for Native {}

/// A client that is on its connection's roster for as long as it lives.
pub struct Connected<T> {
    client: T,
    native: Native,
    roster: Roster,
}

impl Roster {
    /// `base` gives what all of `rdkafka`'s kinds of client are built on.
    pub fn list<T, C: ClientContext>(&self, client: T, base: fn(&T) -> &Client<C>) -> Connected<T> {
        let native = Native(base(&client).native_ptr());
        lock(&self.0).push(native);
        Connected { client, native, roster: self.clone() }
    }

    /// Each client lives until `visit` returns, since it is taken off the roster under the same lock.
    pub fn each(&self, mut visit: impl FnMut(*mut sys::rd_kafka_t)) {
        lock(&self.0).iter().for_each(|client| visit(client.0));
    }
}

impl<T> Deref for Connected<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.client
    }
}

impl<T> Drop for Connected<T> {
    fn drop(&mut self) {
        lock(&self.roster.0).retain(|&listed| listed != self.native);
    }
}

/// A real broker gives this answer only for an instant.
#[test]
fn a_client_that_was_told_of_no_brokers_connects_again_once_reminded() {
    use rdkafka::producer::{BaseProducer, Producer};

    let owner: BaseProducer =
        rdkafka::ClientConfig::new().set("test.mock.num.brokers", "1").create().unwrap();
    // SAFETY: the cluster lives as long as `owner`, and its address as long as the cluster.
    let (cluster, address) = unsafe {
        let cluster = sys::rd_kafka_handle_mock_cluster(owner.client().native_ptr());
        (cluster, std::ffi::CStr::from_ptr(sys::rd_kafka_mock_cluster_bootstraps(cluster)))
    };
    let connection = super::Connection::plain(address.to_str().unwrap().into());
    let observer = super::Observer::new(&connection, "group").unwrap();
    observer.ping().unwrap();

    // SAFETY: as above.
    unsafe { sys::rd_kafka_mock_broker_remove_from_metadata(cluster, 1) };
    assert!((0..100).any(|_| observer.ping().is_err()), "librdkafka no longer needs reminding");

    connection.remind_clients_of_brokers();
    observer.ping().unwrap();
}
