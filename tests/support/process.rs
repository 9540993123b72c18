//! Child processes and directories that go away with the test, however it ends.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;

use tempfile::{NamedTempFile, TempDir};

use super::wait_for;

const LINES_SHOWN_ON_FAILURE: usize = 40;

/// A shell that cleans up if the test process ends without running destructors: because it was
/// killed, or because the owner is a static. It notices that by the end of its standard input.
struct Janitor(Child);

impl Janitor {
    fn hire(chore: &str, argument: impl AsRef<OsStr>) -> Self {
        let shell = Command::new("sh")
            .args(["-c", &format!("read -r _; {chore}"), "janitor"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0) // Ctrl-C must not reach it.
            .spawn();
        Self(shell.expect("cannot start sh"))
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A temporary directory.
pub struct Scratch {
    directory: TempDir,
    _janitor: Janitor,
}

impl Default for Scratch {
    fn default() -> Self {
        let directory = TempDir::with_prefix("hotpages-test-").expect("cannot create a temporary directory");
        // The pause lets the processes that write here die first.
        let janitor = Janitor::hire(r#"sleep 1; rm -rf -- "$1""#, directory.path());
        Self { directory, _janitor: janitor }
    }
}

impl Scratch {
    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::write(&path, contents).unwrap();
        path
    }
}

/// A child process. The end of its output is shown if the test fails, and all of it is saved if
/// `TEST_LOG_DIRECTORY` is set.
pub struct Process {
    name: String,
    child: Child,
    janitor: Option<Janitor>,
    log: File,
}

impl Process {
    pub fn spawn(name: &str, command: &mut Command) -> Self {
        // Separate handles have separate positions, and the unlinked file needs no cleaning up.
        let file = NamedTempFile::new().expect("cannot create a log file");
        let writer = || File::options().append(true).open(file.path()).unwrap();
        command.stdin(Stdio::null()).stdout(writer()).stderr(writer());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let janitor = Janitor::hire(r#"kill -9 "$1""#, child.id().to_string());
        Self { name: name.to_owned(), child, janitor: Some(janitor), log: file.into_file() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Standard output and standard error so far.
    pub fn log(&self) -> String {
        let mut bytes = vec![0; self.log.metadata().unwrap().len() as usize];
        self.log.read_exact_at(&mut bytes, 0).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap();
        if status.is_some() {
            self.janitor = None; // The process ID may now be given to a stranger.
        }
        status
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Some(status) = self.status() {
            panic!("{} ended unexpectedly with {status}", self.name);
        }
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for(&format!("{} to exit", self.name), || self.status().ok_or("it still runs".to_owned()))
    }

    /// Waits for a line that holds all the words, in any letter case, and returns it.
    #[track_caller]
    pub fn wait_for_log(&mut self, words: &[&str]) -> String {
        let words: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let has_words = |line: &&str| {
            let line = line.to_lowercase();
            words.iter().all(|word| line.contains(word))
        };
        wait_for(&format!("{} to log {words:?}", self.name), || {
            let status = self.status();
            let line = self.log().lines().find(has_words).map(str::to_owned);
            if let (None, Some(status)) = (&line, status) {
                panic!("{} ended with {status} and never logged {words:?}", self.name);
            }
            line.ok_or("no such line".to_owned())
        })
    }

    #[track_caller]
    pub fn signal(&mut self, signal: libc::c_int) {
        self.assert_running();
        // SAFETY: `kill` touches no memory, and the ID is still that of our own unreaped child.
        assert_eq!(unsafe { libc::kill(self.id() as libc::pid_t, signal) }, 0);
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.janitor = None;
        let _ = self.child.wait();
    }

    /// SIGTERM.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(libc::SIGTERM);
        self.wait_for_exit()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if let Some(directory) = env::var_os("TEST_LOG_DIRECTORY") {
            let file = Path::new(&directory).join(format!("{}.log", self.id()));
            let _ =
                fs::create_dir_all(&directory).and(fs::write(file, format!("{}\n{}", self.name, self.log())));
        }
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            let last = &lines[lines.len().saturating_sub(LINES_SHOWN_ON_FAILURE)..];
            eprintln!("---- the last {} of {} lines of {}", last.len(), lines.len(), self.name);
            for line in last {
                eprintln!("{line:.600}");
            }
        }
    }
}
