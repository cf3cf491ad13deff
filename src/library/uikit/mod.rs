//! An empty stage: enough of UIKit's classes for pasted code to compile, be swizzled, own things and leak.
//!
//! Nothing is drawn or laid out, and no event arrives by itself. A launch and navigation drive the life cycle.

mod application;
mod control;
mod controller;
mod members;
mod navigation;
mod property;
mod resource;
mod screen;
mod view;

use super::entry::Module;

pub const MODULES: &[&Module] = &[
    &view::MODULE,
    &control::MODULE,
    &controller::MODULE,
    &navigation::MODULE,
    &application::MODULE,
    &resource::MODULE,
    &screen::MODULE,
];
