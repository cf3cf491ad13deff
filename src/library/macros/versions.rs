//! The numbers of Apple's releases, and the macros that say which of them a program is built with and for.
//!
//! Every profile builds with one recent macOS SDK. Only the deployment target follows the profile.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::runtime::Profile;

const SDK_VERSION: &str = " 260000";

const MACOS_RELEASES: &str = "10_0 10_1 10_2 10_3 10_4 10_5 10_6 10_7 10_8 10_9 10_10 10_10_2 10_10_3 10_11 10_11_2 \
    10_11_3 10_11_4 10_12 10_12_1 10_12_2 10_12_4 10_13 10_13_1 10_13_2 10_13_4 10_14 10_14_1 10_14_4 10_14_5 10_14_6 \
    10_15 10_15_1 10_15_4 10_16 11_0 11_1 11_3 11_4 11_5 11_6 12_0 12_1 12_2 12_3 12_4 12_5 12_6 12_7 13_0 13_1 13_2 \
    13_3 13_4 13_5 13_6 13_7 14_0 14_1 14_2 14_3 14_4 14_5 14_6 14_7 15_0 15_1 15_2 15_3 15_4 15_5 15_6 16_0 26_0";

/// Each major release of iOS, with its last minor release.
#[rustfmt::skip]
const IOS_RELEASES: &[(u32, u32)] = &[
    (2, 2), (3, 2), (4, 3), (5, 1), (6, 1), (7, 1), (8, 4), (9, 3), (10, 3), (11, 4), (12, 4), (13, 7), (14, 8),
    (15, 8), (16, 7), (17, 7), (18, 6), (26, 0),
];

#[rustfmt::skip]
const WATCHOS_RELEASES: &[(u32, u32)] =
    &[(1, 0), (2, 2), (3, 2), (4, 3), (5, 3), (6, 2), (7, 6), (8, 8), (9, 6), (10, 7), (11, 6), (26, 0)];

const VISIONOS_RELEASES: &[(u32, u32)] = &[(1, 3), (2, 6), (26, 0)];

const FIRST_TVOS_RELEASE: u32 = 9;

/// What follows the name in its `#define`.
pub fn definition(name: &str, profile: &Profile) -> Option<&'static str> {
    static RELEASES: LazyLock<FxHashMap<String, String>> = LazyLock::new(|| macos().chain(other_systems()).collect());
    match name {
        "__MAC_OS_X_VERSION_MAX_ALLOWED" | "MAC_OS_X_VERSION_MAX_ALLOWED" => Some(SDK_VERSION),
        "__MAC_OS_X_VERSION_MIN_REQUIRED"
        | "MAC_OS_X_VERSION_MIN_REQUIRED"
        | "__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__"
        | "__ENVIRONMENT_OS_VERSION_MIN_REQUIRED__" => {
            let (major, minor) = profile.release.deployment_target;
            RELEASES.get(&format!("__MAC_{major}_{minor}")).map(String::as_str)
        }
        _ if name.starts_with(['_', 'M']) && name.ends_with(|last: char| last.is_ascii_digit()) => {
            RELEASES.get(name).map(String::as_str)
        }
        _ if name.starts_with("AVAILABLE_MAC_OS_X_VERSION_") || name.starts_with("DEPRECATED_IN_MAC_OS_X_") => Some(""),
        _ => None,
    }
}

fn macos() -> impl Iterator<Item = (String, String)> {
    MACOS_RELEASES.split(' ').flat_map(|release| {
        let mut parts = release.split('_').map(|part| part.parse().unwrap_or(0));
        let [major, minor, patch]: [u32; 3] = std::array::from_fn(|_| parts.next().unwrap_or(0));
        // Until 10.10, the minor release had one digit.
        let number = if (major, minor) < (10, 10) { 1000 + minor * 10 } else { major * 10_000 + minor * 100 + patch };
        let long_prefix = if major == 10 { "MAC_OS_X_VERSION_" } else { "MAC_OS_VERSION_" };
        ["__MAC_", long_prefix].map(|prefix| (format!("{prefix}{release}"), format!(" {number}")))
    })
}

fn other_systems() -> impl Iterator<Item = (String, String)> {
    let tvos_releases = &IOS_RELEASES[IOS_RELEASES.partition_point(|(major, _)| *major < FIRST_TVOS_RELEASE)..];
    let systems = [
        ("IPHONE", IOS_RELEASES),
        ("TVOS", tvos_releases),
        ("WATCHOS", WATCHOS_RELEASES),
        ("VISIONOS", VISIONOS_RELEASES),
    ];
    systems.into_iter().flat_map(|(system, releases)| {
        let versions = releases.iter().flat_map(|&(major, last)| (0..=last).map(move |minor| (major, minor)));
        versions.map(move |(major, minor)| {
            (format!("__{system}_{major}_{minor}"), format!(" {}", major * 10_000 + minor * 100))
        })
    })
}
