//! A stable sort whose comparison is the program's: it may throw, and need not be consistent.

use crate::runtime::Flow;
use crate::vm::Machine;

/// `compare` is positive when its first operand belongs after its second.
pub async fn sorted<T: Copy>(
    m: &mut Machine<'_>,
    items: &[T],
    compare: &mut impl AsyncFnMut(&mut Machine<'_>, T, T) -> Flow<i64>,
) -> Flow<Vec<T>> {
    if items.len() < 2 {
        return Ok(items.to_vec());
    }
    m.check_interrupt()?;
    let (left, right) = items.split_at(items.len() / 2);
    let (left, right) = (Box::pin(sorted(m, left, compare)).await?, Box::pin(sorted(m, right, compare)).await?);
    let (mut left, mut right) = (left.into_iter().peekable(), right.into_iter().peekable());
    let mut merged = Vec::with_capacity(items.len());
    while let (Some(&first), Some(&second)) = (left.peek(), right.peek()) {
        merged.extend(if compare(m, first, second).await? > 0 { right.next() } else { left.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}
