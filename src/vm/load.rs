//! Brings compiled units to life in dyld's order: data, classes, categories, every `+load`, then constructors.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Machine;
use super::link::found;
use super::linked::Linked;
use super::text::Code;
use crate::code::{ClassDefinition, Extension, Function, Symbol, Unit};
use crate::runtime::image::{CategoryImage, ClassImage, Members, MethodImage};
use crate::runtime::{Class, Event, Flow, Imp, Placement, Topic, Word};

/// Compiling and linking take about as long as spending this much fuel.
const WORK_OF_A_FUNCTION: u64 = 1_500;
const WORK_OF_AN_INSTRUCTION: u64 = 50;

/// The `+load` methods found so far, in the order that they will run.
type Loads = Vec<(Class, Imp, LoadReason)>;

/// Every `+load` and constructor that has been called.
#[derive(Clone, Default)]
pub struct LoadOrder {
    pub calls: Vec<LoadCall>,
    images: u32,
}

#[derive(Clone)]
pub struct LoadCall {
    pub imp: Imp,
    pub reason: LoadReason,
    /// Those that were loaded together have the same number.
    pub image: u32,
}

/// The rule that gave a call its turn.
#[derive(Clone, Copy)]
pub enum LoadReason {
    Class(Class),
    /// Its subclass was implemented first, and drew it forward.
    Superclass {
        class: Class,
        of: Class,
    },
    Category,
    Constructor,
}

impl Machine<'_> {
    /// Loads units that make up one image, and runs what runs before `main`.
    pub async fn load(&mut self, mut units: Vec<Unit>) -> Flow<()> {
        for unit in &units {
            unit.functions.iter().try_for_each(|(symbol, _)| self.reserve_function(symbol).map(drop))?;
            for variable in &unit.variables {
                self.reserve_variable(variable, unit.session_locals.contains(&variable.symbol))?;
            }
        }
        self.load_protocols(&units)?;
        let class_loads = self.load_classes(&units)?;
        let mut category_loads = Loads::new();
        for functions in units.iter_mut().map(|unit| &mut unit.functions) {
            // Each is taken out as its turn comes, so that an interrupt finds the rest still in the unit.
            functions.reverse();
            while let Some((symbol, function)) = functions.pop() {
                self.install(&symbol, function)?;
            }
        }
        for (class, extension) in units.iter().flat_map(|unit| &unit.extensions) {
            self.extend_class(class, extension, &mut category_loads)?;
        }
        self.call_symbols(units.iter().flat_map(|unit| &unit.initializers)).await?;
        self.state::<LoadOrder>().images += 1;
        self.call_load_methods(&class_loads, &category_loads).await?;
        let mut constructors: Vec<_> = units.iter().flat_map(|unit| &unit.constructors).collect();
        constructors.sort_by_key(|(priority, _)| *priority);
        for (_, symbol) in constructors {
            let imp = found(self.function_address(symbol), &symbol.name)?;
            self.record_load(imp, LoadReason::Constructor);
            self.call_ignoring_result(imp, ()).await?;
        }
        Ok(())
    }

    fn record_load(&mut self, imp: Imp, reason: LoadReason) {
        let order = &mut *self.state::<LoadOrder>();
        order.calls.push(LoadCall { imp, reason, image: order.images });
    }

    /// Calls each of these functions, which take nothing.
    pub async fn call_symbols(&mut self, symbols: impl Iterator<Item = &Symbol>) -> Flow<()> {
        for symbol in symbols {
            let imp = found(self.function_address(symbol), &symbol.name)?;
            self.call_ignoring_result(imp, ()).await?;
        }
        Ok(())
    }

    /// Runs a function once. It is given no address, so running it moves no other.
    pub async fn run_once(&mut self, function: Function) -> Flow<()> {
        self.run_observed(function, async |_, _| Ok(())).await
    }

    /// [`Self::run_once`], showing `observer` each value that the function observes while its temporaries still live.
    pub async fn run_observed(
        &mut self,
        function: Function,
        observer: impl AsyncFnMut(&mut Machine<'_>, Word) -> Flow<()>,
    ) -> Flow<()> {
        let linked = self.link(function)?;
        self.run_linked(linked, observer).await
    }

    pub(super) fn link(&mut self, function: Function) -> Flow<Rc<Linked>> {
        crate::watchdog::check();
        let mut registers = vec![0; function.registers as usize];
        for (register, constant) in &function.constants {
            registers[*register as usize] = self.resolve(constant)?;
        }
        self.process.debugger.traps.has_new_code.set(true);
        self.process
            .work
            .update(|work| work + WORK_OF_A_FUNCTION + WORK_OF_AN_INSTRUCTION * function.instructions.len() as u64);
        Ok(Rc::new(Linked::new(Rc::new(function), registers, Vec::new(), &self.process.text.borrow())))
    }

    fn install(&mut self, symbol: &Symbol, function: Function) -> Flow<()> {
        let (linked, imp) = (self.link(function)?, self.reserve_function(symbol)?);
        let text = &mut *self.process.text.borrow_mut();
        text.replace(imp, Code::Interpreted(linked));
        text.definitions.push(imp);
        Ok(())
    }

    fn load_protocols(&mut self, units: &[Unit]) -> Flow<()> {
        let mut seen = FxHashSet::default();
        for image in units.iter().flat_map(|unit| &unit.protocols).filter(|image| seen.insert(&image.name)) {
            self.require_protocols(&image.required.protocols)?;
            self.rt.load_protocol(self, image, Placement::User)?;
        }
        Ok(())
    }

    fn require_protocols(&mut self, names: &[String]) -> Flow<()> {
        names.iter().try_for_each(|name| self.protocol_named(name).map(drop))
    }

    /// In the order of their implementations, except that a superclass goes first.
    fn load_classes(&mut self, units: &[Unit]) -> Flow<Loads> {
        let definitions = || units.iter().flat_map(|unit| &unit.classes);
        let mut waiting: FxHashMap<&str, &ClassDefinition> = definitions().map(|it| (&*it.symbol.name, it)).collect();
        let mut loaded = FxHashMap::default();
        for definition in definitions() {
            for definition in lineage(definition, &mut waiting) {
                loaded.insert(&*definition.symbol.name, self.load_class(definition)?);
            }
        }
        // Only a class with a +load draws its ancestors' forward.
        let mut waiting: FxHashMap<&str, &ClassDefinition> = definitions().map(|it| (&*it.symbol.name, it)).collect();
        let mut loads = Loads::new();
        for definition in definitions().filter(|definition| load_method(&definition.image.members).is_some()) {
            let of = loaded[&*definition.symbol.name];
            for definition in lineage(definition, &mut waiting) {
                if let Some(method) = load_method(&definition.image.members) {
                    let class = loaded[&*definition.symbol.name];
                    let reason =
                        if class == of { LoadReason::Class(class) } else { LoadReason::Superclass { class, of } };
                    loads.push((class, self.reserve_function(method)?, reason));
                }
            }
        }
        Ok(loads)
    }

    fn load_class(&mut self, definition: &ClassDefinition) -> Flow<Class> {
        crate::watchdog::check();
        let ClassImage {
            name,
            flags,
            instance_start,
            instance_size,
            mut ivars,
            ivar_layout,
            weak_ivar_layout,
            members,
        } = definition.image.clone();
        for (ivar, offset) in ivars.iter_mut().zip(&definition.offsets) {
            ivar.offset_variable = self.resolve_variable(offset)?;
        }
        let members = self.link_members(members)?;
        let image =
            ClassImage { name, flags, instance_start, instance_size, ivars, ivar_layout, weak_ivar_layout, members };
        let superclass = match &definition.superclass {
            Some(name) => found(self.class_named(name)?, name)?,
            None => Class::NIL,
        };
        let class = self.rt.load_class(&image, superclass, Placement::User)?;
        self.publish_class(&definition.symbol, class)?;
        Ok(class)
    }

    fn extend_class(&mut self, name: &str, extension: &Extension, loads: &mut Loads) -> Flow<()> {
        let class = found(self.class_named(name)?, name)?;
        let (Extension::Category(CategoryImage { members, .. }) | Extension::Methods(members)) = extension;
        if let Some(method) = load_method(members) {
            loads.push((class, self.reserve_function(method)?, LoadReason::Category));
        }
        let members = self.link_members(members.clone())?;
        self.rt.locate(self);
        match extension {
            Extension::Category(image) => {
                self.rt.load_category(class, &CategoryImage { name: image.name.clone(), members })
            }
            Extension::Methods(_) => self.replace_methods(class, &members),
        }
    }

    fn replace_methods(&mut self, class: Class, members: &Members) -> Flow<()> {
        self.rt.realize(class)?;
        for (class, methods) in [(class, &members.instance_methods), (self.rt.class_of(class)?, &members.class_methods)]
        {
            for method in methods {
                self.rt.replace_method(class, self.rt.selector(&method.selector)?, method.code, &method.types)?;
            }
        }
        Ok(())
    }

    fn link_members(&mut self, members: Members<Symbol>) -> Flow<Members> {
        let Members { instance_methods, class_methods, instance_properties, class_properties, protocols } = members;
        self.require_protocols(&protocols)?;
        let mut link = |methods: Vec<MethodImage<Symbol>>| -> Flow<Vec<MethodImage>> {
            let link = |MethodImage { selector, types, code }| {
                // Interned here so that a method list, where it is sorted by selector address, keeps source order.
                self.rt.selector(&selector)?;
                Ok(MethodImage { selector, types, code: self.reserve_function(&code)? })
            };
            methods.into_iter().map(link).collect()
        };
        let (class_methods, instance_methods) = (link(class_methods)?, link(instance_methods)?);
        Ok(Members { instance_methods, class_methods, instance_properties, class_properties, protocols })
    }

    async fn call_load_methods(&mut self, of_classes: &Loads, of_categories: &Loads) -> Flow<()> {
        if of_classes.is_empty() && of_categories.is_empty() {
            return Ok(());
        }
        of_classes.iter().try_for_each(|(class, ..)| self.rt.prepare_load(*class))?;
        of_categories.iter().try_for_each(|(class, ..)| self.rt.realize(*class))?;
        let (pool, selector) = (self.rt.pool_push(self)?, self.rt.selector("load")?);
        for &(class, imp, reason) in of_classes.iter().chain(of_categories) {
            self.record_load(imp, reason);
            self.rt.emit(self, Topic::Messages, || Event::Load { class, imp });
            self.call_ignoring_result(imp, (class, selector)).await?;
        }
        self.pool_pop(pool).await
    }
}

fn load_method(members: &Members<Symbol>) -> Option<&Symbol> {
    members.class_methods.iter().find(|method| method.selector == "load").map(|method| &method.code)
}

/// Takes a class and its ancestors out of `waiting`, the oldest first.
fn lineage<'a>(
    class: &'a ClassDefinition,
    waiting: &mut FxHashMap<&str, &'a ClassDefinition>,
) -> Vec<&'a ClassDefinition> {
    let first = waiting.remove(&*class.symbol.name);
    let mut chain: Vec<_> =
        std::iter::successors(first, |class| waiting.remove(class.superclass.as_deref()?)).collect();
    chain.reverse();
    chain
}
