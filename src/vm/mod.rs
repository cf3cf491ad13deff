//! Runs lowered code against the runtime. Knows nothing of source text or of the terminal.
//!
//! Calls in progress are data: a [`thread::Thread`] is a list of frames, and one loop, in [`dispatch`], runs whichever
//! is on top. A library function that calls back into the program is a future. Its `.await` leaves a request, which
//! the loop serves by pushing a frame, and the loop polls the future again once it has the reply. Only the top frame
//! ever runs, so no call from a program deepens the host's stack, and a thread can be left at any step and taken up
//! later.
//!
//! A [`Vm`] owns everything. A [`Machine`] is the handle that library functions are given, and the runtime's
//! [`Host`](crate::runtime::Host).

mod call;
mod clock;
mod convention;
mod deadlock;
mod debug;
mod dispatch;
mod driver;
mod execute;
mod failed_locals;
mod fast_paths;
mod fork;
mod holders;
mod link;
mod linked;
mod load;
mod machine;
mod native;
mod observe;
mod order;
mod past;
mod process;
mod race;
mod request;
mod schedule;
mod scheduler;
mod seeded;
mod stack;
mod step;
mod switch;
mod tables;
mod text;
mod thread;
mod tight_loop;
mod turns;
mod wide_frame;

pub use call::NO_RESULT;
pub use clock::{FOREVER, Instant, SECOND, START};
pub use debug::{Guide, Halt, Halting, LiveFrame, PendingCall, Position, Prepared, Verdict};
pub use driver::{Console, DEFAULT_SLICE, Vm};
pub use fork::{Counterparts, Table};
pub use holders::Holder;
pub use link::check_links;
pub use load::{LoadCall, LoadOrder, LoadReason};
pub use machine::{Machine, System};
pub use native::{Arguments, NativeCode, NativeFunction};
pub use observe::CallEvent;
pub use past::Past;
pub use process::{DEFAULT_MAX_CALL_DEPTH, Stream};
pub use race::{Action, LibraryCall};
pub use request::{Reply, Task};
pub use schedule::{Departure, Plan};
pub use scheduler::{MAX_JUMPS, ThreadSummary, Wait, WaitEnd, endless_wait};
pub use thread::BacktraceFrame;
pub use turns::Stop;
