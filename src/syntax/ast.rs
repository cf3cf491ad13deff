//! The syntax tree: what was written, after macro expansion, with no name resolved and no type checked.
//!
//! The parser bounds the depth of every tree, long operator chains included, so consumers may recurse freely.

use std::rc::Rc;

use super::Span;
use crate::watchdog::Bulky;

pub type Name = Rc<str>;

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

// ---- Files and inputs ----

/// One step of a prompt session or a `.objcrt` file.
#[derive(Clone, Debug)]
pub struct Input {
    /// It names a class that its text declares only further down.
    pub is_early: bool,
    pub kind: InputKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "inputs are few, and each is matched by reference")]
pub enum InputKind {
    Item(Item),
    /// Any statement but a declaration, which is an item. `EXPR;` and an assignment without its `;` are here.
    Statement(Stmt),
    /// An expression without a semicolon that is not an assignment: its value is echoed.
    Echo(Expr),
    Command(Command),
}

/// A line that starts with a command word. What the operands mean is the session's business.
#[derive(Clone, Debug)]
pub struct Command {
    pub word: Ident,
    /// What follows a slash: `4gx` in `x/4gx`.
    pub format: Option<Name>,
    /// The rest of the line, split at whitespace outside brackets and quotes.
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug)]
pub struct Operand {
    /// As written, before macro expansion.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Item {
    Declaration(Declaration),
    Function(FunctionDefinition),
    /// `@interface`, of a class, a category or an extension.
    Interface(Container),
    Implementation(Container),
    Protocol(Container),
    /// `class NAME … { }` or, with a category name, `category CLASS (NAME) { }`.
    Shorthand(Container),
    /// Methods and `@property` lines outside any container, as pasted. Never in a `.m` file.
    Bare(Vec<Member>, Span),
    ForwardClasses(Vec<Ident>),
    ForwardProtocols(Vec<Ident>),
    /// `@compatibility_alias ALIAS CLASS;`
    Alias(Ident, Ident),
    StaticAssert(Expr, Option<String>),
    /// The file imports `<NAME>`, and no folder has it. These come first.
    SystemHeader(Name),
}

// ---- Objective-C containers ----

#[derive(Clone, Debug)]
pub struct Container {
    pub name: Ident,
    /// The empty name marks a class extension.
    pub category: Option<Ident>,
    pub superclass: Option<Ident>,
    /// `Dog *` in `@interface Kennel : Box<Dog *>`.
    pub superclass_arguments: Vec<TypeName>,
    /// `T` in `@interface Box<T>`, with its bound.
    pub type_parameters: Vec<(Ident, Option<TypeName>)>,
    pub protocols: Vec<Ident>,
    pub members: Vec<Member>,
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Member {
    /// The visibility is `None` where no `@public` or its kin precedes the ivars.
    Ivars(Option<Visibility>, Declaration),
    Property(Property),
    Method(Method),
    /// One property of an `@synthesize` line, with the ivar it names.
    Synthesize(Ident, Option<Ident>),
    /// One property of an `@dynamic` line, and whether the line says `(class)`.
    Dynamic(Ident, bool),
    /// A C function or declaration between `@interface` or `@implementation` and `@end`.
    Item(Item),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Private,
    Protected,
    Public,
    Package,
}

#[derive(Clone, Debug)]
pub struct Property {
    /// `nonatomic`, or `getter` with the value `isOn`. A setter's value keeps its colon.
    pub attributes: Vec<(Ident, Option<Name>)>,
    pub declaration: Declaration,
    /// Under a protocol's `@optional`.
    pub optional: bool,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub is_class: bool,
    pub selector: Ident,
    /// `None` where the type is left out, and so is `id`.
    pub result: Option<TypeName>,
    pub parameters: Vec<MethodParameter>,
    pub variadic: bool,
    pub attributes: Vec<Attribute>,
    /// Under a protocol's `@optional`.
    pub optional: bool,
    pub body: Option<Body>,
    /// The names in its body that start with `_`, as a property's ivar does. Kept only in a script.
    pub underscored: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct MethodParameter {
    pub name: Ident,
    pub ty: Option<TypeName>,
    pub attributes: Vec<Attribute>,
}

// ---- C declarations ----

#[derive(Clone, Debug)]
pub struct FunctionDefinition {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
    pub body: Body,
}

impl FunctionDefinition {
    pub fn is_main(&self) -> bool {
        self.declarator.name.as_ref().is_some_and(|name| &*name.name == "main")
    }
}

/// The body of a function, a method or a block literal.
#[derive(Clone, Debug)]
pub struct Body {
    pub statements: Bulky<Stmt>,
    /// From the opening brace to the closing one.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<Declarator>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Specifiers {
    pub storage: Option<Storage>,
    /// `__block`.
    pub byref: bool,
    pub base: BaseType,
    pub qualifiers: Qualifiers,
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Static,
    Extern,
}

impl TypeName {
    pub fn of_base(base: BaseType, span: Span) -> Self {
        let (qualifiers, attributes) = (Qualifiers::default(), Vec::new());
        Self {
            specifiers: Specifiers { storage: None, byref: false, base, qualifiers, attributes, span },
            derived: Vec::new(),
        }
    }
}

/// Those that matter. `restrict` and nullability are read and dropped.
#[derive(Clone, Debug, Default)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    pub kindof: bool,
    pub atomic: bool,
    /// `_Thread_local` or `__thread`, which may stand wherever a qualifier may.
    pub thread_local: bool,
    pub ownership: Option<Ownership>,
    /// The encoding letters of `in` (n), `inout` (N), `out` (o), `bycopy` (O), `byref` (R) and `oneway` (V).
    pub remote: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    Strong,
    Weak,
    Autoreleasing,
    Unretained,
}

#[derive(Clone, Debug)]
pub enum BaseType {
    SignedChar,
    Void,
    Bool,
    /// Plain `char`, `short`, `int`, `long` and `long long` are signed.
    Integer {
        rank: Rank,
        signed: bool,
    },
    Float,
    Double,
    LongDouble,
    /// A typedef, a class or a type parameter. `id`, `Class`, `SEL`, `BOOL` and `instancetype` are among the typedefs.
    Named {
        name: Ident,
        arguments: Vec<TypeName>,
        protocols: Vec<Ident>,
    },
    Record {
        is_union: bool,
        tag: Option<Ident>,
        fields: Option<Vec<Declaration>>,
        /// The `#pragma pack` in force.
        pack: Option<u8>,
        attributes: Vec<Attribute>,
    },
    Enum {
        tag: Option<Ident>,
        fixed: Option<Box<TypeName>>,
        constants: Option<Bulky<(Ident, Option<Expr>)>>,
        attributes: Vec<Attribute>,
    },
    TypeOfExpr(Box<Expr>),
    TypeOfType(Box<TypeName>),
    /// `__typeof_unqual__`.
    Unqualified(Box<TypeName>),
    /// `__auto_type`.
    Auto,
    /// A type of which only the keyword and the encoding are known: `_Complex` or `__int128`.
    Unmodelled(&'static str, &'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

#[derive(Clone, Debug)]
pub struct Declarator {
    pub name: Option<Ident>,
    /// Applied to the base type in order: `int *a[3]` is `[Pointer, Array]`, `int (*a)[3]` is `[Array, Pointer]`.
    pub derived: Vec<Derived>,
    pub bit_width: Option<Expr>,
    pub initializer: Option<Initializer>,
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Derived {
    Pointer(Qualifiers),
    Block(Qualifiers),
    Array(Option<Expr>),
    Function(Parameters),
}

#[derive(Clone, Debug)]
pub struct Parameters {
    /// `None` for `()`, and empty for `(void)`.
    pub list: Option<Vec<Parameter>>,
    pub variadic: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

#[derive(Clone, Debug)]
pub struct TypeName {
    pub specifiers: Specifiers,
    pub derived: Vec<Derived>,
}

/// One attribute of an `__attribute__((…))`, its name without surrounding underscores.
/// `_Alignas(N)` is `aligned(N)`. Arguments that are not expressions are dropped.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Ident,
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    Expr(Expr),
    List(Bulky<(Vec<Designator>, Initializer)>, Span),
}

#[derive(Clone, Debug)]
pub enum Designator {
    Field(Ident),
    /// `[i]`, or `[i ... j]`.
    Index(Expr, Option<Expr>),
}

// ---- Statements ----

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    Declaration(Box<Declaration>),
    StaticAssert(Expr, Option<String>),
    Compound(Bulky<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    While(Expr, Box<Stmt>),
    DoWhile(Box<Stmt>, Expr),
    For {
        start: Box<Stmt>,
        condition: Option<Box<Expr>>,
        step: Option<Box<Expr>>,
        body: Box<Stmt>,
    },
    /// `element` is a declaration of one variable, or an expression statement that names one.
    ForIn {
        element: Box<Stmt>,
        collection: Expr,
        body: Box<Stmt>,
    },
    Switch(Expr, Box<Stmt>),
    /// `case a:`, or `case a ... b:`.
    Case(Expr, Option<Box<Expr>>, Box<Stmt>),
    Default(Box<Stmt>),
    Label(Ident, Box<Stmt>),
    Goto(Ident),
    Break,
    Continue,
    Return(Option<Expr>),
    AutoreleasePool(Box<Stmt>),
    Synchronized(Expr, Box<Stmt>),
    Try {
        body: Box<Stmt>,
        catches: Vec<Catch>,
        finally: Option<Box<Stmt>>,
    },
    Throw(Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct Catch {
    /// `None` for `@catch (...)`.
    pub parameter: Option<Parameter>,
    pub body: Stmt,
}

// ---- Expressions ----

/// Parentheses leave no node, but are inside the span.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// With the type that C gives the literal. A character constant is a sign-extended `int`.
    Integer {
        value: u64,
        rank: Rank,
        signed: bool,
    },
    /// Kept apart because `@'a'` boxes a `char`.
    Character(i32),
    Float {
        value: f64,
        single: bool,
        long: bool,
    },
    /// `__objc_yes` and `__objc_no`, which `YES` and `NO` expand to.
    Boolean(bool),
    /// Adjacent literals joined, escapes decoded, no terminator.
    CString(Vec<u8>),
    ObjcString(String),
    /// `self`, `super`, `_cmd`, `__func__`, `$1` and class names too.
    Name(Name),
    Unary(UnaryOp, Box<Expr>),
    /// `++` and `--`: the operator is `Add` or `Sub`.
    Step {
        op: BinaryOp,
        postfix: bool,
        target: Box<Expr>,
    },
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Comma(Box<Expr>, Box<Expr>),
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    /// The middle is `None` in `a ?: b`.
    Conditional(Box<Expr>, Option<Box<Expr>>, Box<Expr>),
    Cast(Option<Bridge>, Box<TypeName>, Box<Expr>),
    CompoundLiteral(Box<TypeName>, Box<Initializer>),
    Call(Box<Expr>, Vec<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Dot(Box<Expr>, Ident),
    Arrow(Box<Expr>, Ident),
    /// `sizeof EXPR` is given as the size of `typeof(EXPR)`, and likewise for `_Alignof`.
    SizeOf(Box<TypeName>),
    AlignOf(Box<TypeName>),
    /// `__builtin_offsetof(TYPE, a.b[1])`.
    OffsetOf(Box<TypeName>, Vec<Designator>),
    /// `__builtin_va_arg(LIST, TYPE)`.
    VaArg(Box<Expr>, Box<TypeName>),
    /// `_Generic`; `None` is its `default`.
    Generic(Box<Expr>, Vec<(Option<TypeName>, Expr)>),
    Statements(Bulky<Stmt>),
    /// Arguments past the selector's colons are variadic. A class receiver is a `Name` or a `ClassType`.
    Message {
        receiver: Box<Expr>,
        selector: Ident,
        arguments: Vec<Expr>,
    },
    /// A receiver that is written as a type: `NSArray<NSString *>`, or `typeof(NSObject)`.
    ClassType(Box<TypeName>),
    Selector(Name),
    Protocol(Ident),
    Encode(Box<TypeName>),
    /// `@(x)`, `@1`, `@-1`, `@YES` and `@'a'`.
    Boxed(Box<Expr>),
    Array(Bulky<Expr>),
    Dictionary(Bulky<(Expr, Expr)>),
    Block(Box<BlockLiteral>),
    /// `@available(…)`, with the major and minor version that it asks of macOS, or zeros.
    Available((u32, u32)),
    /// Something that is read but not modelled, such as inline assembly, with its name.
    Unmodelled(&'static str),
}

#[derive(Clone, Debug)]
pub struct BlockLiteral {
    pub result: Option<TypeName>,
    pub parameters: Option<Parameters>,
    pub attributes: Vec<Attribute>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    Complement,
    Deref,
    AddressOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bridge {
    Plain,
    Retained,
    Transfer,
}
