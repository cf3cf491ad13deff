//! The isa chain, a method cache, the associations and ownership, as SVG and HTML.
//!
//! Exported pages and the playground show the same markup under one stylesheet. It has no ids, scripts or inline styles,
//! and the user's text is always escaped. Whatever has an address carries it as `data-address`, with a view command for
//! it as `data-inspect`. Against an earlier snapshot, what is new has the class `changed`, and what went has `gone`.

mod associations;
mod cache;
mod isa_layout;
mod layout;
mod legend;
mod markup;
mod scene;
mod svg;
mod tree_layout;

use markup::{caption, figure, remark};
use scene::Scene;
pub(super) use svg::{edge_look, node_look};

use crate::inspect::{Cache, Graph, Panels};
use crate::text::Locale;

#[cfg(feature = "cli")]
pub const STYLESHEET: &str = include_str!("pictures.css");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    Isa,
    Cache,
    Assoc,
    Owners,
}

impl Panel {
    pub const ALL: [Self; 4] = [Self::Isa, Self::Cache, Self::Assoc, Self::Owners];

    /// The command that shows the same as text.
    pub fn name(self) -> &'static str {
        ["isa", "cache", "assoc", "owners"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|panel| panel.name() == name)
    }

    pub fn title(self, locale: Locale) -> &'static str {
        let english = ["isa chain", "Method cache", "Associations", "Ownership"];
        locale.pick(english, ["isa 链", "方法缓存", "关联对象", "持有关系"])[self as usize]
    }
}

impl Panels {
    /// One `<div class="picture">`, marked where it differs from `before`.
    pub fn html(&self, panel: Panel, before: Option<&Self>, locale: Locale) -> String {
        let body = match (panel, &self.cache, &self.focus) {
            (Panel::Isa, _, Some(focus)) => {
                let subject = markup::thing(focus, locale);
                let heading = locale.pick(format!("isa chain of {subject}"), format!("{subject} 的 isa 链"));
                caption(&heading) + &drawing(&self.isa_scene(before), locale)
            }
            (Panel::Cache, Some(cache), _) => cache::html(cache, self.earlier_cache(before), locale),
            (Panel::Isa | Panel::Cache, ..) => {
                remark(locale.pick("Define a class, and it appears here.", "定义一个类，它就会出现在这里。"))
            }
            (Panel::Assoc, ..) => associations::html(&self.association_tables(before), self.notes(), locale),
            (Panel::Owners, ..) => match self.owners_scene(before) {
                scene if scene.graph.nodes.is_empty() && scene.graph.omitted > 0 => remark(locale.pick(
                    "There is too much to draw, and no object is in focus.",
                    "内容太多，无法全部画出，且没有选中任何对象。",
                )),
                scene if scene.graph.nodes.is_empty() => {
                    remark(locale.pick("None of your objects is alive.", "还没有存活的对象。"))
                }
                scene => caption(locale.pick("Who owns what", "谁持有谁")) + &drawing(&scene, locale),
            },
        };
        figure(panel.name(), &body)
    }

    /// Whether [`Self::html`] would mark anything.
    pub fn has_changed(&self, panel: Panel, before: Option<&Self>) -> bool {
        match panel {
            Panel::Isa => self.isa_scene(before).has_changed(),
            Panel::Cache => self.cache.as_ref().zip(self.earlier_cache(before)).is_some_and(cache::has_changed),
            Panel::Assoc => associations::have_changed(&self.association_tables(before)),
            Panel::Owners => self.owners_scene(before).has_changed(),
        }
    }

    fn isa_scene(&self, before: Option<&Self>) -> Scene {
        let known = before.filter(|before| before.every_isa.omitted == 0).map(|it| [&it.isa, &it.every_isa]);
        let mut scene = Scene::of(&self.isa);
        known.into_iter().for_each(|graphs| scene.mark_new(&graphs));
        scene.focus = self.focus.as_ref().map(|focus| focus.address);
        scene
    }

    fn owners_scene(&self, before: Option<&Self>) -> Scene {
        let mut scene = Scene::of(&self.owners);
        if let Some(before) = before {
            scene.mark_new(&[&before.owners]);
            scene.add_gone(&before.owners);
        }
        scene
    }

    fn earlier_cache<'a>(&self, before: Option<&'a Self>) -> Option<&'a Cache> {
        let (before, class) = (before?, self.cache.as_ref()?.class.address);
        before.cache.iter().chain(&before.other_caches).find(|cache| cache.class.address == class)
    }

    fn association_tables<'a>(&'a self, before: Option<&'a Self>) -> associations::Tables<'a> {
        associations::Tables::of(self.associations.as_ref(), before.and_then(|it| it.associations.as_ref()))
    }

    fn notes(&self) -> &[crate::text::Text] {
        self.associations.as_ref().map_or(&[], |associations| &associations.notes)
    }
}

/// What the `graph` command drew, for a page.
pub fn graph_html(graph: &Graph, locale: Locale) -> String {
    figure("graph", &(caption(&markup::text(&graph.title)) + &drawing(&Scene::of(graph), locale)))
}

/// A file that stands alone, with its title and its legend.
pub fn svg(graph: &Graph) -> String {
    svg::document(&Scene::of(graph))
}

fn drawing(scene: &Scene, locale: Locale) -> String {
    let (picture, legend) = (svg::inline(scene), legend::html(scene, locale));
    format!("<div class=\"canvas\">{picture}</div>{}{legend}", markup::omitted(scene.graph.omitted, locale))
}
