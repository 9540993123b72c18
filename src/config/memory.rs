//! `--max-memory`: where it comes from, and how much of it is for the rankers' state.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs};

use super::problems::Problems;
use crate::engine::Budget;

/// With less, a ranker could not hold a few thousand pages.
const BYTES_PER_RANKER_AT_LEAST: u64 = 2 << 20;

/// In bytes.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes =
            parse_size::parse_size(text.trim()).ok().filter(|bytes| (1..10_u64.pow(15)).contains(bytes));
        bytes.map(Self).ok_or_else(|| format!("{text:?} is not a size such as 512MiB or 2GB"))
    }
}

/// Rounded up, so that a size that is needed reads back as enough.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..0x10_0000 => write!(f, "{bytes}B"),
            bytes @ ..0x4000_0000 => write!(f, "{}MiB", bytes.div_ceil(1 << 20)),
            bytes => write!(f, "{}GiB", (bytes as f64 * 10.0 / f64::from(1 << 30)).ceil() / 10.0),
        }
    }
}

/// One instance may come to hold every ranker. The state gets half of what is left, since a flood can replace it
/// all while a snapshot still holds it. Where little is left it gets a fifth, whatever a flood may add.
/// `threads` is `None` outside the service.
pub fn budget(memory: Option<Size>, threads: Option<usize>, rankers: u32, problems: &mut Problems) -> Budget {
    // Any process has input buffers, counters, the dictionary and the list of bots. The service also has Kafka's
    // buffers and the rankings that its API serves, to which a flood of everything at once adds.
    let (overhead, flood) =
        threads.map_or((64 << 20, 0), |threads| ((128 + 32 * threads as u64) << 20, 144 << 20));
    let least = BYTES_PER_RANKER_AT_LEAST * u64::from(rankers);
    if let Some(memory) = memory.filter(|memory| memory.0 < overhead + least) {
        let needed = Size(overhead + least);
        let problem = format!("{memory} is too little, as these lists and rankers need at least {needed}");
        problems.add("max-memory", problem);
    }
    let rest = match memory {
        Some(memory) => memory.0.saturating_sub(overhead),
        // The overhead is the worst case, and a small container that has worked so far must go on.
        None => available().saturating_sub(overhead).max(available() / 4).max(least),
    };
    Budget::new((rest.saturating_sub(flood) / 2).max(rest / 5) as usize)
}

/// The container's limit. Without one, half of the machine's memory, which others need too. A limit on the
/// process counts by half as well, since it includes memory that is only reserved.
fn available() -> u64 {
    let [address_space, data] = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the pointer is valid, and the call has no other effect.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    });
    // SAFETY: it takes a number, and has no effect.
    let [pages, page_bytes] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) }.max(0) as u64);
    let own_groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let container =
        container_limit(Path::new("/sys/fs/cgroup"), &own_groups).filter(|&limit| limit < pages * page_bytes);
    container.unwrap_or(pages * page_bytes / 2).min(address_space.min(data) / 2)
}

/// The lowest limit of the process's control group and those above it, in either version of their files.
fn container_limit(root: &Path, own_groups: &str) -> Option<u64> {
    let groups = own_groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some((root.to_owned(), group, "memory.max")),
        [_, "memory", group] => Some((root.join("memory"), group, "memory.limit_in_bytes")),
        _ => None,
    });
    let files = groups.flat_map(|(root, group, file)| {
        Path::new(group.trim_start_matches('/')).ancestors().map(move |group| root.join(group).join(file))
    });
    files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[test]
fn the_lowest_limit_above_the_process_counts() {
    let root = tempfile::tempdir().unwrap();
    for (file, limit) in [
        ("pod/app/memory.max", "max\n"),
        ("pod/memory.max", "3000\n"),
        ("other/memory.max", "1\n"),
        ("memory/memory.limit_in_bytes", "2000\n"),
    ] {
        let file = root.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, limit)).unwrap();
    }
    let limits = ["0::/pod/app\n", "4:cpu:/other\n3:memory:/docker/a1\n", "0::/\n"];
    assert_eq!(limits.map(|groups| container_limit(root.path(), groups)), [Some(3000), Some(2000), None]);
}
