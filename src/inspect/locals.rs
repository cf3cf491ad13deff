//! The variables of live frames: their values, and the objects that they keep alive.

use indexmap::IndexMap;

use super::references::{Link, Strength, Via, slots};
use super::stop::frame_label;
use super::{Cut, Inspector, Shown, Variable};
use crate::code::{Callee, Constant, Function, Instruction, Register};
use crate::compile::{FrameVariable, FunctionScope, Residence};
use crate::runtime::block_abi::BYREF_FORWARDING;
use crate::runtime::{Address, Region, Word};
use crate::text::{Text, text};
use crate::vm::LiveFrame;

fn variables_of(frame: &LiveFrame) -> Vec<FrameVariable> {
    let variables =
        |(function, pc): &(_, usize)| Some(FunctionScope::of(std::rc::Rc::as_ref(function))?.variables(*pc));
    frame.call.code.as_ref().and_then(variables).unwrap_or_default()
}

/// The instructions of the statement in progress that have run, or have begun to.
fn statement_so_far<'f>(frame: &LiveFrame, function: &'f Function, pc: usize) -> &'f [Instruction] {
    let start = function.statement_before(pc).map_or(0, |(start, _)| start);
    &function.instructions[start..pc + usize::from(frame.is_waiting)]
}

/// ARC releases a variable in a register at the end of its scope, and leaves the pointer there.
fn has_released(frame: &LiveFrame, variable: Register) -> bool {
    let Some((function, pc)) = &frame.call.code else { return false };
    let is_release = |callee| function.constants.contains(&(callee, Constant::Runtime("objc_release")));
    statement_so_far(frame, function, *pc).iter().any(|instruction| {
        let Instruction::Call { call, .. } = instruction else { return false };
        let call = &function.calls[*call as usize];
        call.arguments == [variable] && matches!(call.callee, Callee::Function(callee) if is_release(callee))
    })
}

fn root(target: Address, label: &str, via: Via, strength: Strength) -> Link {
    Link { target, label: label.into(), via, strength, location: Address::NULL }
}

impl Inspector<'_, '_> {
    fn register(&self, frame: &LiveFrame, register: Register) -> Word {
        self.machine.register_of(frame, register).unwrap_or(0)
    }

    /// Where a `__block` variable's box is now.
    fn current_box(&self, first: Word) -> Option<Address> {
        self.word(Address(first) + BYREF_FORWARDING).map(Address)
    }

    /// `None` for a variable that is not in memory.
    fn address_in(&self, frame: &LiveFrame, residence: &Residence) -> Option<Address> {
        match *residence {
            Residence::Memory(address) => Some(Address(self.register(frame, address))),
            Residence::Boxed(address, offset) => Some(self.current_box(self.register(frame, address))? + offset.into()),
            Residence::Captured { offset, in_box } => {
                let field = Address(self.register(frame, 0)) + offset.into();
                in_box.map_or(Some(field), |inner| Some(self.current_box(self.word(field)?)? + inner.into()))
            }
            Residence::Static(ref symbol) => self.machine.variable_address(symbol),
            Residence::Register(_) | Residence::Constant(_) => None,
        }
    }

    /// A variable that an inner one hides is left out.
    pub fn frame_variables(&self, frame: &LiveFrame, is_wanted: impl Fn(&str) -> bool) -> Cut<Variable> {
        let wanted = variables_of(frame).into_iter().filter(|variable| is_wanted(&variable.name));
        let by_name: IndexMap<_, _> = wanted.map(|variable| (variable.name.clone(), variable)).collect();
        self.cut(by_name.into_values(), |FrameVariable { name, ty, residence, .. }| {
            let value = match (self.address_in(frame, &residence), residence) {
                (Some(address), _) => self.stored(address, &ty, None, &mut self.limit.clone()),
                (_, Residence::Register(own)) => Shown::Text(self.scalar(self.register(frame, own), &ty, None)),
                (_, Residence::Constant(word)) => Shown::Text(self.scalar(word, &ty, None)),
                _ => Shown::Text("(unreadable)".into()),
            };
            Variable { name: name.to_string(), ty: ty.to_string(), value }
        })
    }

    /// The word in a variable of the selected frame.
    pub(super) fn word_in_frame(&self, name: &str) -> Option<Word> {
        let frame = self.machine.selected_frame()?;
        match variables_of(&frame).into_iter().rfind(|variable| *variable.name == *name)?.residence {
            Residence::Register(own) => Some(self.register(&frame, own)),
            residence => self.word(self.address_in(&frame, &residence)?),
        }
    }

    /// The frames of the program's own code, on every thread that is stopped or waiting.
    fn live_frames(&self) -> impl Iterator<Item = LiveFrame> {
        let of_thread = |thread| self.machine.frames(thread, usize::MAX, |_, call| call.code.is_some());
        self.machine.thread_ids().into_iter().flat_map(of_thread)
    }

    /// The name of the local that lies at `address`.
    pub(super) fn local_at(&self, address: Address) -> Option<Text> {
        self.live_frames().find_map(|frame| {
            let variable =
                variables_of(&frame).into_iter().find(|it| self.address_in(&frame, &it.residence) == Some(address));
            variable.map(|variable| text!("{} in {}", variable.name, frame_label(&frame.call)))
        })
    }

    /// What the calls in progress point at. Temporaries come last, since they take only the counts that are left over.
    pub(super) fn frame_links(&self) -> Vec<Link> {
        let (mut links, mut temporaries) = (Vec::new(), Vec::new());
        for frame in self.live_frames() {
            let Some((function, pc)) = &frame.call.code else { continue };
            let is_arc = FunctionScope::of(function).is_some_and(|scope| scope.is_arc);
            links
                .extend(variables_of(&frame).iter().flat_map(|variable| self.variable_links(&frame, variable, is_arc)));
            links.extend(self.literal_links(&frame, function).into_iter().filter(|_| is_arc));
            let label = format!("a temporary of {}", &frame_label(&frame.call)[..]);
            for instruction in statement_so_far(&frame, function, *pc) {
                let (Instruction::Call { to, .. } | Instruction::Move { to, .. }) = instruction else { continue };
                temporaries.push(root(Address(self.register(&frame, *to)), &label, Via::Temporary, Strength::Manual));
            }
        }
        let dying = self.machine.peek_thread_locals().dying_objects();
        let teardown =
            |object: crate::runtime::Id| root(object.into(), "its own teardown", Via::Teardown, Strength::Strong);
        temporaries.retain(|link| self.retain_count(link.target).is_some());
        links.into_iter().chain(dying.into_iter().map(teardown)).chain(temporaries).collect()
    }

    fn variable_links(&self, frame: &LiveFrame, variable: &FrameVariable, is_arc: bool) -> Vec<Link> {
        let label = |name: &str| format!("{name} of {}", &frame_label(&frame.call)[..]);
        let slots = slots(&variable.ty, &variable.name, 0, is_arc);
        let (mut links, mut owns) = (Vec::new(), !variable.is_borrowed);
        match (&variable.residence, self.address_in(frame, &variable.residence)) {
            (Residence::Captured { .. } | Residence::Static(_) | Residence::Constant(_), _) => {}
            (Residence::Boxed(_, offset), Some(address)) if Region::of(address) == Region::Heap => {
                links.push(root(address - u64::from(*offset), &variable.name, Via::Local, Strength::Strong));
            }
            (Residence::Register(own), _) => {
                owns &= !is_arc || !has_released(frame, *own);
                let target = Address(self.register(frame, *own));
                links.extend(slots.iter().map(|slot| root(target, &variable.name, Via::Local, slot.strength)));
            }
            (_, address) => links.extend(address.into_iter().flat_map(|it| self.follow(it, &slots, Via::Local))),
        }
        let finished = |link: Link| {
            let strength = if owns || link.strength == Strength::Weak { link.strength } else { Strength::Unretained };
            Link { label: label(&link.label).into(), strength, ..link }
        };
        links.into_iter().filter(|link| link.target != Address::NULL).map(finished).collect()
    }

    /// Under ARC a block literal on the stack owns its captures until its scope ends.
    fn literal_links(&self, frame: &LiveFrame, function: &Function) -> Vec<Link> {
        let addresses = function.slots.iter().map(|slot| Address(self.register(frame, slot.register)).as_object());
        let is_block = |object: &_| self.rt.peek_class(*object).is_some_and(|class| self.is_block(class));
        let captures = addresses.filter(is_block).flat_map(|block| self.block_links(block));
        let relabelled = |link: Link| {
            let label = format!("{}, captured by a block literal in {}", link.label, &frame_label(&frame.call)[..]);
            Link { label: label.into(), via: Via::Library, ..link }
        };
        captures.filter(|link| Region::of(link.target) == Region::Heap).map(relabelled).collect()
    }
}
