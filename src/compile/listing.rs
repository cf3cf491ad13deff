//! Lowered code as C, for people to read. A temporary that is used once, and at once, is written where it is used.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{Call, Callee, Constant, Function, Instruction, Operator, Register, ResultUse, Scalar, Slot, Target};

struct Listing<'a> {
    function: &'a Function,
    names: FxHashMap<Register, String>,
    /// How often each register is read, and how often written.
    counts: FxHashMap<Register, (u32, u32)>,
    unwritten: IndexMap<Register, String>,
    labels: Vec<Target>,
    temporaries: u32,
    lines: Vec<String>,
    /// Comments on the calls so far, each said once.
    remarks: IndexSet<String>,
}

/// The function's body, a statement to a line.
pub fn listing(function: &Function) -> Vec<String> {
    let reachable = reachable(function);
    let instructions = || function.instructions.iter().zip(0..).filter(|(_, at)| reachable.contains(at));
    let mut labels: Vec<_> = instructions()
        .flat_map(|(instruction, at)| jump_target(instruction).into_iter().chain(pad(function, at)))
        .collect();
    labels.sort_unstable();
    labels.dedup();
    let constants = function.constants.iter().map(|(register, constant)| (*register, constant_text(constant)));
    let names =
        constants.chain(function.register_names.iter().map(|(register, name)| (*register, name.to_string()))).collect();
    let (counts, unwritten, lines, remarks) = Default::default();
    let mut listing = Listing { function, names, counts, unwritten, labels, temporaries: 0, lines, remarks };
    for (instruction, _) in instructions() {
        let (written, read) = registers(function, instruction);
        read.into_iter().for_each(|register| listing.counts.entry(register).or_default().0 += 1);
        written.into_iter().for_each(|register| listing.counts.entry(register).or_default().1 += 1);
    }
    instructions().for_each(|(instruction, at)| listing.add(*instruction, at));
    if listing.lines.last().is_some_and(|line| line == "return;") {
        listing.lines.pop();
    }
    listing.lines.into_iter().chain(listing.remarks).collect()
}

fn pad(function: &Function, at: Target) -> Option<Target> {
    function.origins[at as usize]
        .1
        .filter(|_| matches!(function.instructions[at as usize], Instruction::Call { .. } | Instruction::Unwind { .. }))
}

fn jump_target(instruction: &Instruction) -> Option<Target> {
    use Instruction::{Jump, JumpIf, JumpUnless, Visit};
    if let Jump { target } | JumpIf { target, .. } | JumpUnless { target, .. } | Visit { target, .. } = instruction {
        Some(*target)
    } else {
        None
    }
}

fn reachable(function: &Function) -> FxHashSet<Target> {
    let (mut seen, mut waiting) = (FxHashSet::default(), vec![0]);
    while let Some(at) = waiting.pop() {
        if let Some(instruction) = function.instructions.get(at as usize).filter(|_| seen.insert(at)) {
            waiting.extend(
                jump_target(instruction)
                    .into_iter()
                    .chain(pad(function, at))
                    .chain(instruction.goes_on().then_some(at + 1)),
            );
        }
    }
    seen
}

/// The register that an instruction writes, and those that it reads.
fn registers(function: &Function, instruction: &Instruction) -> (Option<Register>, Vec<Register>) {
    use Instruction as I;
    match *instruction {
        I::Move { to, from }
        | I::Convert { to, from, .. }
        | I::Load { to, base: from, .. }
        | I::Reserve { to, size: from, .. } => (Some(to), vec![from]),
        I::Binary { to, left, right, .. } => (Some(to), vec![left, right]),
        I::Store { base: left, from: right, .. }
        | I::Copy { to: left, from: right, .. }
        | I::TakeStruct { to: left, from: right, .. } => (None, vec![left, right]),
        I::Clear { at: left, size: right } | I::JumpIf { left, right, .. } | I::JumpUnless { left, right, .. } => {
            (None, vec![left, right])
        }
        I::Return { value }
        | I::ReturnStruct { address: value, .. }
        | I::Observe { value }
        | I::Unwind { exception: value } => (None, vec![value]),
        I::Call { to, call } => {
            let Call { callee, arguments, .. } = &function.calls[call as usize];
            (
                Some(to),
                arguments
                    .iter()
                    .copied()
                    .chain(if let Callee::Function(code) = callee { Some(*code) } else { None })
                    .collect(),
            )
        }
        _ => (None, Vec::new()),
    }
}

fn constant_text(constant: &Constant) -> String {
    match constant {
        Constant::Word(word) if (*word as i64).unsigned_abs() < 1 << 20 => (*word as i64).to_string(),
        Constant::Word(word) => format!("{word:#x}"),
        Constant::Float(bits) => format!("{:?}", f64::from_bits(*bits)),
        Constant::Selector(name) => format!("@selector({name})"),
        Constant::CString(bytes) => format!("{:?}", String::from_utf8_lossy(bytes)),
        Constant::Object(literal) => literal.to_string(),
        Constant::String(text) => format!("@{text:?}"),
        Constant::Function(symbol) | Constant::Class(symbol) => symbol.name.to_string(),
        Constant::Metaclass(symbol) => format!("object_getClass({})", symbol.name),
        // To clang, a retain written by hand is the same call as one of ARC's.
        Constant::Runtime(name) => {
            name.strip_suffix("ByHand").map_or((*name).into(), |it| it.replace("objcrt", "objc"))
        }
        Constant::Variable(symbol) => format!("&{}", symbol.name),
        Constant::ClassReference(name) => format!("&{name}"),
        Constant::Protocol(name) => format!("@protocol({name})"),
    }
}

/// The message that one of the runtime's fast paths usually skips.
fn message_behind(function: &str) -> Option<&str> {
    Some(match function {
        "objc_alloc" | "objc_alloc_init" => "alloc",
        "objc_allocWithZone" => "allocWithZone:",
        "objc_opt_isKindOfClass" => "isKindOfClass:",
        "objc_opt_respondsToSelector" => "respondsToSelector:",
        _ => function.strip_prefix("objc_opt_")?,
    })
}

fn type_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        _ => format!("{}int{}_t", if scalar.is_signed() { "" } else { "u" }, scalar.size() * 8),
    }
}

impl Listing<'_> {
    fn place_name(&self, base: Register, offset: u32) -> Option<&str> {
        self.function.place_names.iter().find(|(place, _)| *place == (base, offset)).map(|(_, name)| &**name)
    }

    fn text(&mut self, register: Register) -> String {
        let unwritten = self.unwritten.shift_remove(&register);
        if let Some(name) = self.names.get(&register) {
            return name.clone();
        }
        if let Some(text) = self.place_name(register, 0).map(|name| format!("&{name}")).or(unwritten) {
            return text;
        }
        self.temporaries += 1;
        let is_slot = self.function.slots.iter().any(|slot| slot.register == register);
        self.names.entry(register).or_insert(format!("{}t{}", if is_slot { "&" } else { "" }, self.temporaries)).clone()
    }

    fn operand(&mut self, register: Register) -> String {
        let text = self.text(register);
        if text.contains(' ') && !text.ends_with([')', '"']) { format!("({text})") } else { text }
    }

    fn place(&mut self, scalar: Scalar, base: Register, offset: u32) -> String {
        let address = self.operand(base);
        match (self.place_name(base, offset), address.strip_prefix('&')) {
            (Some(name), _) => name.into(),
            (None, Some(variable)) if offset == 0 => variable.into(),
            _ if offset == 0 => format!("*({} *){address}", type_name(scalar)),
            _ => format!("*({} *)({address} + {offset})", type_name(scalar)),
        }
    }

    fn binary(&mut self, operator: Operator, left: Register, right: Register) -> String {
        let number = self.names.get(&right).and_then(|text| text.parse().ok()).filter(|_| operator == Operator::Add);
        let (left_text, right_text) = (self.operand(left), self.operand(right));
        let named = number.and_then(|offset| self.place_name(left, offset));
        named.map_or_else(|| format!("{left_text} {} {right_text}", operator.symbol()), |name| format!("&{name}"))
    }

    fn call(&mut self, call: &Call) -> String {
        let mut arguments: Vec<_> = call.arguments.iter().map(|argument| self.text(*argument)).collect();
        let name = match call.callee {
            Callee::Function(code) => self.operand(code),
            Callee::Message => "objc_msgSend".into(),
            Callee::Super(class) => {
                arguments[0] = format!("&(struct objc_super){{{}, {}}}", arguments[0], self.text(class));
                "objc_msgSendSuper2".into()
            }
        };
        self.remarks.extend(
            message_behind(&name)
                .map(|selector| format!("// {name} sends {selector} only on first use, or to an override")),
        );
        if let ResultUse::ClaimedLate(obstacle) = call.result {
            self.remarks.insert(format!("// a claim misses the handshake where {obstacle}"));
        }
        if name == "objc_storeStrong" && arguments[1] == "0" {
            arguments[1] = "nil".into();
        }
        format!("{}({})", if name.starts_with('*') { format!("({name})") } else { name }, arguments.join(", "))
    }

    fn label(&self, target: Target) -> String {
        format!("L{}", self.labels.binary_search(&target).unwrap_or_default() + 1)
    }

    fn write(&mut self, line: String) {
        for (register, text) in std::mem::take(&mut self.unwritten) {
            let name = self.text(register);
            self.lines.push(format!("{name} = {text};"));
        }
        self.lines.push(line);
    }

    fn define(&mut self, register: Register, text: String, has_effects: bool) {
        match self.counts.get(&register).filter(|_| !self.names.contains_key(&register)) {
            _ if self.place_name(register, 0).is_some() && !self.names.contains_key(&register) && !has_effects => {}
            Some((0, _)) if has_effects => self.write(format!("{text};")),
            Some((0, _)) => {}
            Some((1, 1)) => drop(self.unwritten.insert(register, text)),
            _ => {
                let name = self.text(register);
                self.write(format!("{name} = {text};"));
            }
        }
    }

    fn add(&mut self, instruction: Instruction, at: Target) {
        use Instruction as I;
        if self.labels.binary_search(&at).is_ok() {
            self.write(format!("{}:", self.label(at)));
        }
        let (to, text) = match instruction {
            I::Move { to, from } => (to, self.text(from)),
            I::Binary { operator, to, left, right, .. } => (to, self.binary(operator, left, right)),
            I::Convert { target, to, from, .. } => (to, format!("({}){}", type_name(target), self.operand(from))),
            I::Load { scalar, to, base, offset } => (to, self.place(scalar, base, offset)),
            I::Reserve { to, size, .. } => (to, format!("alloca({})", self.text(size))),
            I::Call { to, call } => (to, self.call(&self.function.calls[call as usize])),
            other => return self.statement(other).map_or((), |line| self.write(line)),
        };
        self.define(to, text, matches!(instruction, I::Call { .. }));
    }

    fn statement(&mut self, instruction: Instruction) -> Option<String> {
        use Instruction as I;
        Some(match instruction {
            I::Store { scalar, base, offset, from } => {
                format!("{} = {};", self.place(scalar, base, offset), self.text(from))
            }
            I::Copy { to, from, size } | I::TakeStruct { to, from, size } => {
                format!("memcpy({}, {}, {size});", self.text(to), self.text(from))
            }
            I::Clear { at, size } => format!("memset({}, 0, {});", self.text(at), self.text(size)),
            I::Jump { target } => format!("goto {};", self.label(target)),
            I::JumpIf { operator, left, right, target } => {
                format!("if ({}) goto {};", self.binary(operator, left, right), self.label(target))
            }
            I::JumpUnless { operator, left, right, target } => {
                format!("if (!({})) goto {};", self.binary(operator, left, right), self.label(target))
            }
            I::Visit { target, .. } => format!("// runs the @finally at {}", self.label(target)),
            I::Resume { .. } => "// back from the @finally".into(),
            I::Return { .. } if self.function.signature.result == Slot::Void => "return;".into(),
            I::Return { value } => format!("return {};", self.text(value)),
            I::ReturnStruct { address, .. } => format!("return *{};", self.operand(address)),
            I::Land { exception } => format!("{} = /* the exception */;", self.text(exception)),
            I::Unwind { exception } => format!("_Unwind_Resume({});", self.text(exception)),
            _ => return None,
        })
    }
}
