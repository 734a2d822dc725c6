//! Reading input, and writing output without harming what was there.

use crate::failure::Failure;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read =
        if is_standard_stream(path) { io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { std::fs::read(path) };
    read.map_err(|error| Failure::of_file(path, error))
}

/// A file is replaced only once the new one is whole.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let replace = || -> io::Result<()> {
        if is_standard_stream(path) {
            return io::stdout().write_all(bytes);
        }
        // A device or a link is written through, not replaced.
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return std::fs::write(path, bytes);
        }
        let mut file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder_of(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    replace().or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(Failure::of_file(path, error)) }
    })
}
