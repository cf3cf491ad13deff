//! `dealloc`: lets go of an object and tells its teardown, or says what else still owns it.

use super::inspector;
use super::operands::Request;
use super::trace::start_recording;
use crate::inspect::{Cut, Dealloc, DeallocPlan, Step, StepKind, Telling, Trace, View};
use crate::library::objc::blocks;
use crate::runtime::{AllocationKind, Flow, Id, NIL};
use crate::session::engine::Failure;
use crate::text::{Text, text};
use crate::vm::Machine;

/// If the teardown faults, `unfinished` is given its story so far.
pub fn dealloc(request: &mut Request<'_>, unfinished: &mut Option<View>) -> Result<View, Failure> {
    let (force, all, by_hand) = (request.has("--force"), request.has("--all"), !request.engine.arc());
    let (span, object) = (request.span()?, request.object()?);
    let (thing, immortal, plan) =
        request.look(|it| (it.thing(object), it.why_never_freed(object), it.dealloc_plan(object, by_hand)));
    let mut view =
        Dealloc { object: thing, freed: false, steps: Cut::default(), owners: plan.others.clone(), notes: Vec::new() };
    if immortal.is_some() || (plan.others.total() > 0 && !force) {
        view.notes.push(immortal.unwrap_or_else(|| {
            Text::from_markdown("`dealloc --force` frees it regardless, and leaves these dangling")
        }));
        return Ok(View::Dealloc(view));
    }

    let names = start_recording(request.engine);
    let result =
        request.engine.act(span, request.console, async |machine, _| let_go(machine, object, &plan, force).await);
    request.engine.rt().listen(&[]);
    let recorded = request.engine.rt().take_trace();

    let telling = Telling { teardown: true, ..Telling::default() };
    view.steps = request.engine.look(|machine, scene| {
        inspector(machine, scene).showing_all(all).remembering(Some(names)).story(&recorded, &telling)
    });
    view.steps.items.splice(..0, first_step(&plan, force));
    if let Err(failure) = result {
        *unfinished = Some(View::Trace(Trace { steps: view.steps, value: None }));
        return Err(failure);
    }
    view.freed = request.engine.rt().memory.is_freed(object);
    if !view.freed {
        view.owners = Cut::default();
        view.notes
            .push("it was not freed: its class overrides -release, or a -dealloc did not call [super dealloc]".into());
    } else if let (true, Some(variable)) = (plan.release_by_hand, &view.object.variable) {
        view.notes.push(text!("{variable} still has its address: without ARC, nothing sets it to nil"));
    }
    Ok(View::Dealloc(view))
}

async fn let_go(machine: &mut Machine<'_>, object: Id, plan: &DeallocPlan, force: bool) -> Flow<()> {
    let rt = machine.rt;
    for &(_, location) in &plan.variables {
        machine.store_strong(location, NIL).await?;
    }
    if plan.release_by_hand {
        machine.release(object).await?;
    }
    let kind = || rt.memory.allocation(object).map(|allocation| allocation.kind).filter(|_| force);
    // A block's count is in its flags, where only its own release can run it down.
    for _ in (0..u16::MAX).take_while(|_| kind() == Some(AllocationKind::Block)) {
        blocks::release(machine, object).await?;
    }
    if kind() == Some(AllocationKind::Object) && plan.others.total() > 0 {
        rt.force_dealloc(machine, object).await
    } else {
        Ok(())
    }
}

fn first_step(plan: &DeallocPlan, force: bool) -> Option<Step> {
    let mut acts: Vec<_> = plan.variables.iter().map(|(name, _)| format!("{name} = nil")).collect();
    acts.extend(plan.release_by_hand.then(|| "release its count".into()));
    acts.extend((force && plan.others.total() > 0).then(|| "force its count to zero".into()));
    (!acts.is_empty()).then(|| Step::new(0, StepKind::Detail, acts.join("; ")))
}
