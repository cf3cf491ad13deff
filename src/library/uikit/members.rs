//! The array ivars that keep a view's subviews, a controller's children and the like.
//!
//! Each is nil while it is empty. It is changed in place and with no message, so it must never be handed out.

use crate::library::foundation::array;
use crate::library::support::Field;
use crate::runtime::{Flow, Id, NIL};
use crate::vm::Machine;

pub async fn list(m: &mut Machine<'_>, owner: Id, field: Field<Id>) -> Flow<Vec<Id>> {
    match field.get(m, owner)? {
        NIL => Ok(Vec::new()),
        members => array::elements(m, members).await,
    }
}

/// The member that has so many after it, or nil.
pub async fn from_end(m: &mut Machine<'_>, owner: Id, field: Field<Id>, after: u64) -> Flow<Id> {
    let members = field.get(m, owner)?;
    let count = if members.is_nil() { 0 } else { array::count(m, members).await? };
    if after < count { array::element(m, members, count - 1 - after).await } else { Ok(NIL) }
}

/// Adds a member, at the end if `index` lies past it. One that `may_be_there` already is moved.
pub async fn put_in(
    m: &mut Machine<'_>,
    owner: Id,
    field: Field<Id>,
    member: Id,
    index: usize,
    may_be_there: bool,
) -> Flow<()> {
    m.retain(member).await?;
    if may_be_there {
        take_out(m, owner, field, member).await?;
    }
    if field.get(m, owner)?.is_nil() {
        let members = array::create(m, &[], true).await?;
        field.set(m, owner, members)?;
    }
    let members = field.get(m, owner)?;
    let index = array::count(m, members).await?.min(index as u64);
    array::insert_privately(m, members, member, index).await?;
    m.release(member).await
}

pub async fn take_out(m: &mut Machine<'_>, owner: Id, field: Field<Id>, member: Id) -> Flow<()> {
    let members = field.get(m, owner)?;
    let Some(index) = (if members.is_nil() { None } else { array::position(m, members, member)? }) else {
        return Ok(());
    };
    if array::count(m, members).await? == 1 {
        field.adopt(m, owner, NIL).await
    } else {
        array::remove_privately(m, members, index, 1).await
    }
}
