//! The standard streams and Ctrl-C.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

cfg_select! {
    unix => {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};

        /// A stream of the times that the person presses Ctrl-C.
        pub type Interrupts = tokio::signal::unix::Signal;

        fn is_ready(stream: impl std::os::fd::AsFd, flags: PollFlags) -> bool {
            poll(&mut [PollFd::new(&stream, flags)], Some(&Timespec::default())) == Ok(1)
        }
    }
    windows => {
        /// A stream of the times that the person presses Ctrl-C.
        pub type Interrupts = tokio::signal::windows::CtrlC;
    }
}

/// Whether [`read_typed`] can be used. A Windows console does not say if a whole line is waiting.
pub const CAN_POLL_TERMINAL: bool = cfg!(unix);

/// Starts listening for Ctrl-C.
pub fn interrupts() -> io::Result<Interrupts> {
    cfg_select! {
        unix => { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt()) }
        windows => { tokio::signal::windows::ctrl_c() }
    }
}

/// Whether stdout is known to take this many bytes without waiting for its reader.
pub fn stdout_has_room(length: usize) -> bool {
    // A pipe that is ready for writing takes this many.
    const PIPE_BUF: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };
    length <= PIPE_BUF
        && cfg_select! {
            unix => { is_ready(io::stdout(), PollFlags::OUT) }
            windows => { false }
        }
}

/// Reads a line that has been typed at the terminal, without waiting. Returns `None` if there is
/// none yet, and no bytes at the end of the input.
pub fn read_typed() -> Option<Vec<u8>> {
    #[cfg(unix)]
    if is_ready(io::stdin(), PollFlags::IN) {
        // A terminal's own line is no longer than this.
        let mut line = [0; 4096];
        let length = rustix::io::read(io::stdin(), &mut line).unwrap_or(0);
        return Some(line[..length].into());
    }
    None
}

/// Returns stdin and stdout, which must be pipes or sockets that nothing else uses.
pub fn pipes() -> io::Result<(impl AsyncRead + Send + Unpin, impl AsyncWrite + Send + Unpin)> {
    cfg_select! {
        unix => {
            use std::os::fd::{AsFd as _, BorrowedFd};

            use tokio::net::unix::pipe::{Receiver, Sender};

            // tokio's own stdin and stdout would wake another thread for each message.
            let nonblocking = |stream: BorrowedFd| {
                rustix::io::ioctl_fionbio(stream, true)?;
                stream.try_clone_to_owned()
            };
            let input = Receiver::from_owned_fd_unchecked(nonblocking(io::stdin().as_fd())?)?;
            let output = Sender::from_owned_fd_unchecked(nonblocking(io::stdout().as_fd())?)?;
            Ok((input, output))
        }
        windows => { Ok((tokio::io::stdin(), tokio::io::stdout())) }
    }
}
