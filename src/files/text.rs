//! A user's file as text. A byte-order mark and the kind of line end make no difference to the result.

use std::io;
use std::path::{Path, PathBuf};

use crate::report::{Kind, Report};
use crate::syntax::limits::MAX_SOURCE_BYTES;
use crate::syntax::{self, Diagnostic, Span};

/// Stands for bytes that are not text, which the lexer allows only in comments. It is one of Unicode's noncharacters,
/// since a valid file may well hold U+FFFD.
pub const UNDECODABLE: char = '\u{fdd0}';
/// Reading one byte more than is allowed shows that a file is too large.
pub const READ_LIMIT: usize = MAX_SOURCE_BYTES + 1;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: String },
    #[error("{} is larger than the limit of {} MiB for one file", path.display(), MAX_SOURCE_BYTES >> 20)]
    TooLarge { path: PathBuf },
}

impl ReadError {
    pub(crate) fn at(&self, span: Span) -> Diagnostic {
        let kind = if matches!(self, Self::TooLarge { .. }) { syntax::Kind::Limit } else { syntax::Kind::Error };
        Diagnostic::new(kind, span, self.to_string())
    }
}

impl From<ReadError> for Box<Report> {
    fn from(error: ReadError) -> Self {
        let kind = if matches!(error, ReadError::TooLarge { .. }) { Kind::Limit } else { Kind::Error };
        Self::new(Report::new(kind, error.to_string()))
    }
}

/// Judges what reading up to [`READ_LIMIT`] bytes of `path` gave.
pub fn whole(path: &Path, read: io::Result<Vec<u8>>) -> Result<Vec<u8>, ReadError> {
    match read {
        Err(cause) => Err(ReadError::Io { path: path.into(), cause: cause.to_string() }),
        Ok(bytes) if bytes.len() > MAX_SOURCE_BYTES => Err(ReadError::TooLarge { path: path.into() }),
        Ok(bytes) => Ok(bytes),
    }
}

/// UTF-8, or the UTF-16 that a byte-order mark announces.
pub fn decode(bytes: &[u8]) -> String {
    let marked = |lossy: String| lossy.replace(char::REPLACEMENT_CHARACTER, UNDECODABLE.encode_utf8(&mut [0; 4]));
    crate::text::encoding::decode(bytes).unwrap_or_else(marked).replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_end_is_a_newline() {
        assert_eq!(decode(b"a\r\nb\rc\n"), "a\nb\nc\n");
    }

    #[test]
    fn a_file_that_fills_the_read_limit_is_too_large() {
        assert!(matches!(whole(Path::new("a"), Ok(vec![0; READ_LIMIT])), Err(ReadError::TooLarge { .. })));
    }
}
