use fastrand::Rng;

use super::{damage, for_seeds, pick};
use crate::decode::fault::MAX_JSON_DEPTH;
use crate::decode::invariants::assert_forgets;
use crate::decode::json::oracle::assert_agrees;
use crate::decode::{Decoder, Settings};

fn string(rng: &mut Rng) -> String {
    let plain = ["a", "url", "/", " ", "0123456789abc", "é", "页", "😀", "\u{7f}"];
    let short = [r#"\""#, r"\\", r"\/", r"\b", r"\f", r"\n", r"\r", r"\t"];
    let pieces = [&plain[..], &short, &[r"\u0000", r"\u00e9", r"\uFFFF", r"\ud83d\uDE00"]].concat();
    let wrong = [r"\ud83d", r"\ude00", r"\ud83d\u0041", r"\u12g4", r"\u+123", r"\x41", "\t", "\u{1f}"];
    let piece = |rng: &mut Rng| if rng.u8(..) < 3 { pick(rng, &wrong) } else { pick(rng, &pieces) };
    format!("\"{}\"", (0..rng.usize(..8)).map(|_| piece(rng)).collect::<String>())
}

fn value(rng: &mut Rng, depth: usize) -> String {
    let scalars =
        ["0", "-0", "12", "-1.50", "1e3", "1E-2", "2.5e+10", "1709632801000", "true", "false", "null"];
    let wrong = ["01", "1.", ".5", "-", "1e", "+1", "1e999", "nul", "True", "NaN", ""];
    let value = match rng.usize(..if depth < 3 { 40 } else { 30 }) {
        0 => pick(rng, &wrong).to_owned(),
        1..15 => pick(rng, &scalars).to_owned(),
        15..30 => string(rng),
        30..35 => object(rng, depth + 1),
        _ => {
            format!("[{}]", (0..rng.usize(..4)).map(|_| value(rng, depth + 1)).collect::<Vec<_>>().join(","))
        }
    };
    format!("{}{value}{}", pick(rng, &["", "", " ", "\n\t"]), pick(rng, &["", "", "\r "]))
}

fn object(rng: &mut Rng, depth: usize) -> String {
    let members = (0..rng.usize(..5)).map(|_| format!("{}:{}", string(rng), value(rng, depth)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

#[test]
fn accepts_rejects_and_unescapes_as_serde_json_does() {
    let mut accepted = 0;
    for_seeds(30_000, |rng| {
        let mut json = object(rng, 0).into_bytes();
        if rng.bool() {
            damage(rng, &mut json);
        }
        accepted += u32::from(assert_agrees(&json));
    });
    assert!((8000..22_000).contains(&accepted), "{accepted} accepted: one side is hardly tested");
}

#[test]
fn a_known_skeleton_changes_nothing() {
    let settings = Settings { wanted: vec!["a".into(), "data.x[0]".into()], ..Settings::default() };
    for_seeds(1500, |rng| {
        let (mut used, layout) = (Decoder::new(&settings), rng.u64(..));
        for damaged in [false, false, true, true, true] {
            let (url, time) = (string(rng), rng.u64(..2_000_000_000_000));
            let [a, b] = [layout, if rng.bool() { !layout } else { rng.u64(..) }]
                .map(|seed| value(&mut Rng::with_seed(seed), 0));
            let mut json =
                format!(r#"{{"a":{a},"url":{url},"a long key of no use":{b},"ts":{time}}}"#).into_bytes();
            if layout.is_multiple_of(3) {
                json = [&br#"{"data":"#[..], &json, b"}"].concat();
            }
            if damaged {
                damage(rng, &mut json);
            }
            assert_forgets(&mut used, &settings, &json);
        }
    });
}

#[test]
fn nests_as_deep_as_serde_json_does() {
    let nested = |depth: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    assert!(assert_agrees(nested(MAX_JSON_DEPTH).as_bytes()));
    assert!(!assert_agrees(nested(MAX_JSON_DEPTH + 1).as_bytes()));
}
