//! Runs a command in a pseudo-terminal, and types at it.

use std::{
    io::{Read as _, Write as _},
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

const PATIENCE: Duration = Duration::from_secs(60);
const RELAY: &str =
    "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

pub(crate) struct Terminal {
    relay: Child,
    output: mpsc::Receiver<Vec<u8>>,
    /// What has been printed since the text that was last expected.
    unread: Vec<u8>,
}

impl Terminal {
    pub(crate) fn open(command: &Command) -> Self {
        let variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut relay = Command::new("python3")
            .args(["-c", RELAY])
            .arg(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap())
            .env_clear()
            .envs(variables)
            .env("FOLKMOOT_HISTORY", "history")
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("TERM", "xterm")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = relay.stdout.take().unwrap();
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = stdout.read(&mut chunk) {
                _ = sender.send(chunk[..length].to_vec());
            }
        });
        Self { relay, output, unread: Vec::new() }
    }

    pub(crate) fn press(&mut self, keys: &str) {
        self.relay.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Waits until this text is printed.
    #[track_caller]
    pub(crate) fn expect(&mut self, text: &str) {
        loop {
            if let Some(start) =
                self.unread.windows(text.len()).position(|part| part == text.as_bytes())
            {
                self.unread.drain(..start + text.len());
                return;
            }
            let Ok(more) = self.output.recv_timeout(PATIENCE) else {
                panic!("no {text:?} in {:?}", String::from_utf8_lossy(&self.unread));
            };
            self.unread.extend(more);
        }
    }

    pub(crate) fn exit_status(&mut self) -> Option<i32> {
        // `wait` would close the keyboard first.
        let _keyboard = self.relay.stdin.take();
        self.relay.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    /// Closing the terminal ends the command too.
    fn drop(&mut self) {
        _ = self.relay.kill();
        _ = self.relay.wait();
    }
}
