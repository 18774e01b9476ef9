//! A run's folder: making it, holding it, and replacing its files without ever losing one.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::checkpoint::{Checkpoint, FORMAT};
use super::{State, Summary};
use crate::files::{DRAFT_PREFIX, Draft, folder_of, sync_folder, write_whole};
use crate::method::{BEST_PROGRAM, SUMMARY};
use crate::sealed::Unsealable;
use crate::spec::{SPEC_FILE, Spec};
use crate::{Error, Result};

const CHECKPOINT: &str = "checkpoint.bin";
const PREVIOUS_CHECKPOINT: &str = "checkpoint.previous.bin";
const LOCK: &str = "lock";
/// Where a run goes if the user names no folder.
const RUNS: &str = "runs";

/// A run folder that this process alone writes to. The system frees the lock when it ends.
pub struct Folder {
    pub path: PathBuf,
    _lock: File,
    /// Only a whole checkpoint may become the previous one.
    pub has_whole_checkpoint: bool,
}

impl Folder {
    pub fn hold(path: &Path) -> Result<Self> {
        let lock_path = path.join(LOCK);
        let lock = File::options().append(true).create(true).open(&lock_path);
        let lock = lock.map_err(|cause| Error::write(&lock_path, cause))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => {
                Error::input(path, "another evoseg is running in this folder; stop it first")
            }
            TryLockError::Error(cause) => Error::write(&lock_path, format!("cannot lock: {cause}")),
        })?;
        Ok(Self { path: path.into(), _lock: lock, has_whole_checkpoint: false })
    }

    /// Makes a run at `out`, or else under a new name in `runs`. A new folder appears only once
    /// `fill` has filled it, so that a kill leaves a run that can be resumed, or none.
    pub fn create(
        out: Option<&Path>,
        name: &str,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        // An empty folder may be a mount point or a link, so it is not replaced.
        if let Some(empty) = out.filter(|out| out.is_dir()) {
            let mut folder = Self::hold(empty)?;
            check_vacant(empty)?;
            return fill(&mut folder).map(|()| folder);
        }
        let first = out.map_or_else(|| Path::new(RUNS).join(name), Path::to_owned);
        let (parent, failed) = (folder_of(&first), |cause| Error::write(&first, cause));
        fs::create_dir_all(parent).map_err(failed)?;
        let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(parent);
        let draft = draft.map_err(failed)?;
        let mut folder = Self::hold(draft.path())?;
        fill(&mut folder)?;
        folder.path.clone_from(&first);
        for number in 2.. {
            // A rename never replaces a folder that holds anything.
            match fs::rename(draft.path(), &folder.path) {
                Ok(()) => break,
                Err(_) if out.is_none() && folder.path.exists() => {
                    folder.path = parent.join(format!("{name}-{number}"));
                }
                Err(cause) => return check_vacant(&first).and(Err(failed(cause))),
            }
        }
        sync_folder(parent).map(|()| folder)
    }

    /// Removes what a killed process left half written.
    pub fn sweep(&self) -> Result<()> {
        let sweep = || -> io::Result<()> {
            for entry in fs::read_dir(&self.path)? {
                let entry = entry?;
                if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) {
                    fs::remove_file(entry.path())?;
                }
            }
            Ok(())
        };
        sweep().map_err(|cause| Error::write(&self.path, cause))
    }

    pub fn write_state(&mut self, state: &State) -> Result<()> {
        let path = self.path.join(CHECKPOINT);
        let bytes = FORMAT.seal(&Checkpoint::of(state)).map_err(|e| Error::write(&path, e))?;
        let draft = Draft::new(&path, &bytes)?.synced()?;
        if self.has_whole_checkpoint {
            let previous = self.path.join(PREVIOUS_CHECKPOINT);
            fs::rename(&path, &previous).map_err(|cause| Error::write(&previous, cause))?;
        }
        draft.commit()?;
        self.has_whole_checkpoint = true;
        sync_folder(&self.path)
    }

    /// Both files are on the disk before either is replaced, so that they agree.
    pub fn write_results(&self, best: &str, summary: &Summary) -> Result<()> {
        let json = serde_json::to_string_pretty(summary).expect("a summary is JSON") + "\n";
        let draft = |name, text: &str| Draft::new(&self.path.join(name), text.as_bytes())?.synced();
        [draft(BEST_PROGRAM, best)?, draft(SUMMARY, &json)?].into_iter().try_for_each(Draft::commit)
    }

    /// Records the budget and the place of the data in the run's spec, if they have changed.
    pub fn amend_spec(&self, spec: &Spec) -> Result<()> {
        let (path, written) = (self.path.join(SPEC_FILE), written_keys(spec)?);
        let (mut keys, failed) = (written.clone(), |cause| Error::write(&path, cause));
        keys.insert("budget".into(), toml::Value::try_from(spec.keys.budget).map_err(failed)?);
        let data = spec.keys.images.as_ref().and_then(|images| images.data.as_ref());
        if let (Some(data), Some(toml::Value::Table(images))) = (data, keys.get_mut("images")) {
            // A path that is relative to the run's folder stays so.
            let old = images.get("data").and_then(toml::Value::as_str);
            if old.is_none_or(|old| self.path.join(old) != *data) {
                images.insert("data".into(), toml::Value::try_from(data).map_err(failed)?);
            }
        }
        if keys == written {
            return Ok(());
        }
        write_whole(&path, toml::to_string(&keys).map_err(failed)?.as_bytes())
    }
}

/// Refuses a place for a new run if anything is there.
pub fn check_vacant(path: &Path) -> Result<()> {
    let is_free = match fs::read_dir(path) {
        Ok(mut entries) => entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == LOCK)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => true,
        Err(cause) => return Err(Error::input(path, cause)),
    };
    if is_free {
        Ok(())
    } else if path.join(SPEC_FILE).exists() {
        Err(Error::input(path, "holds a run already: `evoseg resume` continues it"))
    } else {
        Err(Error::input(path, "is not empty: a run needs a new or empty folder"))
    }
}

pub fn read_spec(folder: &Path) -> Result<Spec> {
    fs::read_dir(folder).map_err(|cause| Error::input(folder, cause))?;
    let path = folder.join(SPEC_FILE);
    if !path.exists() {
        return Err(Error::input(folder, format!("is no run folder: it has no {SPEC_FILE}")));
    }
    Spec::load(&path)
}

/// The keys in a spec's file, without defaults.
pub fn written_keys(spec: &Spec) -> Result<toml::Table> {
    spec.source.text.parse().map_err(|cause| spec.source.error(cause))
}

/// The newest whole checkpoint, and whether that is the newest of all.
pub fn read_state(folder: &Path, spec: &Spec) -> Result<(State, bool)> {
    let [newest, previous] = [CHECKPOINT, PREVIOUS_CHECKPOINT].map(|name| folder.join(name));
    let read = |path: &Path| -> io::Result<Result<State, Unsealable>> {
        let checkpoint = FORMAT.unseal::<Checkpoint>(&FORMAT.read_bytes(path)?);
        let strategy = spec.keys.search.strategy();
        Ok(checkpoint.and_then(|c| c.restore(strategy).map_err(|cause| FORMAT.damaged(cause))))
    };
    let damage = match read(&newest) {
        Ok(Ok(state)) => return Ok((state, true)),
        Ok(Err(cause @ (Unsealable::Damaged { .. } | Unsealable::Foreign { .. }))) => {
            Some(Error::input(&newest, cause))
        }
        // For a moment in each save, the newest has the previous one's name.
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        // Going back would overwrite a checkpoint that may well be whole.
        Ok(Err(cause)) => return Err(Error::input(&newest, cause)),
        Err(cause) => return Err(Error::input(&newest, cause)),
    };
    let fallback = read(&previous).map_err(|cause| cause.to_string());
    match (fallback.and_then(|state| state.map_err(|cause| cause.to_string())), damage) {
        (Ok(state), damage) => {
            damage.inspect(|damage| tracing::warn!("{damage}; using {PREVIOUS_CHECKPOINT}"));
            Ok((state, false))
        }
        (Err(cause), damage) => {
            let first = damage.unwrap_or_else(|| Error::input(&newest, "no such file"));
            let second = Error::input(&previous, cause);
            Err(Error::input(folder, format!("has no whole checkpoint\n  {first}\n  {second}")))
        }
    }
}
