//! Segmenting image files into label files, pictures and a table.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use image::ImageFormat;
use rustc_hash::FxHashSet;

use crate::data::{
    Image, LabelFormat, check_outputs, each_in_parallel, list_images, picture_png, write_output,
};
use crate::method::Method;
use crate::report::regions::{Region, regions};
use crate::report::{picture, table};
use crate::{Error, Result};

/// What to write. A path that ends in an image's extension, or in `.npy`, is the file for a single
/// input. Any other is a folder, which gets one file for each input.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub labels: PathBuf,
    /// The format of the labels in a folder.
    pub format: Option<LabelFormat>,
    /// Each segment in a colour of its own.
    pub picture: Option<PathBuf>,
    /// The segments' boundaries over the image.
    pub boundaries: Option<PathBuf>,
    /// One file, with a row for each segment of each image.
    pub csv: Option<PathBuf>,
}

/// One image, and the files that are made from it.
#[derive(Clone, Debug)]
pub struct Job {
    pub image: PathBuf,
    pub labels: PathBuf,
    format: LabelFormat,
    picture: Option<PathBuf>,
    boundaries: Option<PathBuf>,
}

/// Jobs whose outputs replace neither an input nor each other.
pub struct Batch<'a> {
    method: &'a Method,
    jobs: Vec<Job>,
    csv: Option<PathBuf>,
}

impl<'a> Batch<'a> {
    /// Plans the work on `inputs`, which are images or folders of them. It writes nothing.
    pub fn plan(method: &'a Method, inputs: &[PathBuf], outputs: &Outputs) -> Result<Self> {
        let images = expand_folders(inputs)?;
        let labels = Target::of(&outputs.labels, images.len())?;
        let format = labels.label_format(outputs.format)?;
        let pictures = |path: &Option<PathBuf>| {
            path.as_deref().map(|path| Target::of(path, images.len())?.for_png()).transpose()
        };
        let (picture, boundaries) = (pictures(&outputs.picture)?, pictures(&outputs.boundaries)?);
        let job = |image: PathBuf| Job {
            labels: labels.path(&image, &format!(".{}", format.extension())),
            format,
            picture: picture.as_ref().map(|target| target.path(&image, "-picture.png")),
            boundaries: boundaries.as_ref().map(|target| target.path(&image, "-boundaries.png")),
            image,
        };
        let jobs: Vec<_> = images.into_iter().map(job).collect();

        let read = jobs.iter().map(|job| &job.image).chain(&method.files);
        let written = jobs
            .iter()
            .flat_map(|job| [&job.labels].into_iter().chain(&job.picture).chain(&job.boundaries));
        check_outputs(read.map(PathBuf::as_path), written.chain(&outputs.csv).map(|p| &**p))?;
        Ok(Self { method, jobs, csv: outputs.csv.clone() })
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// Gives each job's number of segments, or its error: one bad image does not stop the rest.
    /// `progress` is told how many are done.
    pub fn run(&self, progress: impl Fn(usize) + Sync) -> Result<Vec<Result<usize>>> {
        let done = AtomicUsize::new(0);
        let results = each_in_parallel(&self.jobs, |job| {
            let result = self.segment(job);
            progress(done.fetch_add(1, Ordering::Relaxed) + 1);
            result
        });
        if let Some(path) = self.csv.as_ref().filter(|_| results.iter().any(Result::is_ok)) {
            write_output(path, &table::csv(results.iter().flatten().flat_map(|done| &done.1))?)?;
        }
        Ok(results.into_iter().map(|result| Ok(result?.0)).collect())
    }

    fn segment(&self, job: &Job) -> Result<(usize, Vec<Region>)> {
        let image = Image::read(&job.image, self.method.reading())?;
        let segments = self.method.segment(&image).map_err(|e| Error::input(&job.image, e))?;
        job.format.write(&job.labels, &segments)?;
        if let Some(path) = &job.picture {
            write_output(path, &picture_png(&picture::colored(&segments))?)?;
        }
        if let Some(path) = &job.boundaries {
            write_output(path, &picture_png(&picture::boundaries(&image, &segments))?)?;
        }
        let name = job.image.file_name().unwrap_or_default().to_string_lossy();
        let rows = self.csv.as_ref().map(|_| regions(&name, &image, &segments));
        Ok((segments.count, rows.unwrap_or_default()))
    }
}

fn expand_folders(inputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut images = Vec::new();
    for input in inputs {
        let found = if input.is_dir() { list_images(input)? } else { vec![input.clone()] };
        if found.is_empty() {
            return Err(Error::input(input, "holds no images"));
        }
        images.extend(found);
    }
    let mut seen = FxHashSet::default();
    images.retain(|image| seen.insert(image.clone()));
    Ok(images)
}

enum Target {
    File(PathBuf),
    Folder(PathBuf),
}

impl Target {
    fn of(path: &Path, inputs: usize) -> Result<Self> {
        let has_extension = ImageFormat::from_path(path).is_ok() || LabelFormat::of(path).is_some();
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        match (has_extension && !is_folder, inputs) {
            (true, 1) => Ok(Self::File(path.into())),
            (true, _) => {
                Err(Error::input(path, format!("{inputs} images need a folder, not a file")))
            }
            _ if path.is_file() => Err(Error::input(path, "is neither a folder nor an image file")),
            _ => Ok(Self::Folder(path.into())),
        }
    }

    fn label_format(&self, asked: Option<LabelFormat>) -> Result<LabelFormat> {
        let Self::File(path) = self else { return Ok(asked.unwrap_or_default()) };
        match LabelFormat::of(path) {
            None => Err(Error::input(path, "labels are written as .png, .tif or .npy")),
            Some(format) if asked.is_none_or(|asked| asked == format) => Ok(format),
            Some(_) => Err(Error::input(path, "its extension disagrees with --format")),
        }
    }

    fn for_png(self) -> Result<Self> {
        match &self {
            Self::File(path) if LabelFormat::of(path) != Some(LabelFormat::Png) => {
                Err(Error::input(path, "pictures are written as .png"))
            }
            _ => Ok(self),
        }
    }

    fn path(&self, image: &Path, suffix: &str) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Folder(folder) => {
                let mut name = image.file_stem().unwrap_or_default().to_owned();
                name.push(suffix);
                folder.join(name)
            }
        }
    }
}
