//! The human languages that lessons and pictures come in. Diagnostics and text views are always in English.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Locale {
    #[default]
    English,
    /// Simplified Chinese.
    Chinese,
}

impl Locale {
    /// Reads a tag such as `zh`, `zh-Hans` or `en_GB.UTF-8`.
    pub fn named(tag: &str) -> Option<Self> {
        let language = tag.split(['-', '_', '.']).next()?;
        [Self::English, Self::Chinese].into_iter().find(|locale| locale.pick("en", "zh").eq_ignore_ascii_case(language))
    }

    pub fn pick<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::English => english,
            Self::Chinese => chinese,
        }
    }
}
