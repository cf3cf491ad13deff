//! Copies the queues and their jobs, for a checkpoint.
//!
//! Queues and jobs refer to one another in circles. So whoever meets a queue first makes an empty counterpart, and
//! [`Dispatch`], which knows every queue, fills them all.

use std::cell::RefCell;
use std::rc::Rc;

use super::queue::State;
use super::{Dispatch, Job, Queue};
use crate::vm::{Counterparts, Table};

impl Queue {
    pub(super) fn counterpart(self: &Rc<Self>, counterparts: &mut Counterparts) -> Option<Rc<Self>> {
        counterparts.of(self, || Self { label: Rc::clone(&self.label), state: RefCell::default(), ..**self })
    }
}

impl State {
    fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        Some(Self {
            target: self.target.as_ref().and_then(|target| target.counterpart(counterparts)),
            waiting: self.waiting.iter().map(|job| job.fork(counterparts)).collect::<Option<_>>()?,
            occupants: self.occupants.clone(),
            exclusive_past: self.exclusive_past.clone(),
            shared_past: self.shared_past.clone(),
            specifics: self.specifics.clone(),
            ..*self
        })
    }
}

impl Job {
    /// `None` if a caller waits for it.
    pub(super) fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        let (queue, past) = (self.queue.counterpart(counterparts)?, self.past.clone());
        let path = self.path.iter().map(|queue| queue.counterpart(counterparts)).collect::<Option<_>>()?;
        self.caller.is_none().then_some(Self { queue, past, caller: None, path, ..*self })
    }
}

impl Table for Dispatch {
    fn fork(&self, counterparts: &mut Counterparts) -> Option<Self> {
        let (pool, mut counterpart) = (self.pool.fork(counterparts)?, |it: &Rc<Queue>| it.counterpart(counterparts));
        let fork = Self {
            by_object: self.by_object.iter().map(|(id, it)| Some((*id, counterpart(it)?))).collect::<Option<_>>()?,
            all: self.queues().map(|it| counterpart(&it).as_ref().map(Rc::downgrade)).collect::<Option<_>>()?,
            globals: self.globals.clone(),
            main: self.main.as_ref().and_then(&mut counterpart),
            current: self.current.iter().map(|(id, it)| Some((*id, counterpart(it)?))).collect::<Option<_>>()?,
            pool,
            ..*self
        };
        for (queue, counterpart) in self.queues().zip(fork.queues()) {
            counterpart.state.replace(queue.state.borrow().fork(counterparts)?);
        }
        Some(fork)
    }
}
