//! The limits on connections.

use super::*;

fn publish_more_than_buffers_hold(server: &Fixture) {
    (1..=500).for_each(|end| _ = server.publish(end, end as u64, json!({ "top": "x".repeat(20_000) })));
}

/// Whether the one request on the socket was answered, and it is still open for another.
fn is_kept(mut socket: TcpStream) -> bool {
    socket.write_all(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n").unwrap();
    std::io::read_to_string(socket).unwrap().matches("200 OK").count() == 2
}

#[test]
fn a_slow_reader_skips_ahead_instead_of_queueing() {
    let server = Fixture::start("");
    let mut slow = server.get(STREAM);
    publish_more_than_buffers_hold(&server);
    let before_the_last = slow.events().take_while(|ranking| ranking["views"] != 500).count();
    assert!(before_the_last < 250, "{before_the_last} rankings were queued");
}

#[test]
fn a_stalled_reader_loses_its_place() {
    let stream_timeout = Duration::from_secs(1);
    let server = Fixture::limited("", Limits { streams: 1, reserved_streams: 0, stream_timeout, ..LIMITS });
    let _stalled = server.get(STREAM);
    publish_more_than_buffers_hold(&server);
    let deadline = Instant::now() + PATIENCE;
    while server.get(STREAM).status != 200 {
        assert!(Instant::now() < deadline, "the stalled reader still holds the only place");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_full_server_still_answers_probes_and_keeps_its_streams() {
    let patient = Limits { first_request_timeout: 2 * PATIENCE, ..LIMITS };
    let server = Fixture::limited("", Limits { connections: 4, streams: 1, reserved_streams: 1, ..patient });
    let mut streams = [server.get(STREAM), server.get(STREAM)];
    assert_eq!(server.get(STREAM).status, 503);

    let mut idle = [""; 10].map(|nothing| server.send(nothing));
    assert_eq!(server.get("/healthz").status, 200);
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0, "the oldest idle connection is closed");
    let ranking = server.publish(5, 1, json!({}));
    assert!(streams.iter_mut().all(|stream| stream.events().next().as_ref() == Some(&ranking)));
}

#[test]
fn strangers_leave_room_for_the_token_metrics_and_probes() {
    let server =
        Fixture::limited(PUBLIC, Limits { connections: 12, streams: 4, reserved_streams: 1, ..LIMITS });
    let ranking = server.publish(5, 1, json!({}));
    let streams = [STREAM; 5].map(|path| server.get(path));
    assert_eq!(streams.each_ref().map(|stream| stream.status), [200, 200, 200, 200, 503]);
    let mut own_stream = server.get_with_token(STREAM);

    let answered = |request: String| {
        let mut socket = server.send(&request);
        socket.read_exact(&mut [0]).map(|()| socket).unwrap()
    };
    // They are the quietest, and still outlast any number of pollers.
    let waiting = ["/metrics", GROUPS].map(|path| answered(format!("HEAD {path} HTTP/1.1\r\n{TOKEN}\r\n")));
    let _pollers = [RECENT; 30].map(|path| answered(format!("GET {path} HTTP/1.1\r\n\r\n")));
    assert_eq!(waiting.map(is_kept), [true; 2]);
    assert_eq!((server.get("/healthz").status, own_stream.events().next()), (200, Some(ranking)));
}

#[test]
fn a_request_that_never_ends_is_cut_off_but_a_connection_in_use_is_kept() {
    let moment = Duration::from_millis(500);
    let server =
        Fixture::limited("", Limits { first_request_timeout: moment, stream_timeout: moment, ..LIMITS });
    let balancer = server.send("GET /healthz HTTP/1.1\r\n\r\n");
    server.send("GET / HTTP/1.1\r\n").read_to_end(&mut Vec::new()).expect("the server closes the connection");
    assert!(is_kept(balancer));
    assert!(LIMITS.keep_alive > Duration::from_secs(600), "load balancers wait up to that long");
}
